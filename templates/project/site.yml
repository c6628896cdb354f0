---
# eval "$(rackwright env fleet.yaml)" && ansible-playbook site.yml
- name: Run Rackwright's roles
  ansible.builtin.import_playbook: .rackwright/home/playbooks/bringup.yml
