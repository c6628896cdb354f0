---
- name: Write NCCL's settings
  ansible.builtin.template:
    src: nccl.conf.j2
    dest: /etc/nccl.conf
    mode: "0644"
