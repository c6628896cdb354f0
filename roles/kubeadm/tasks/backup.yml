---
- name: Find a control node
  ansible.builtin.import_tasks: require_control.yml

- name: Take a snapshot of etcd, with the cluster's keys
  ansible.builtin.command: /usr/local/sbin/rackwright-etcd backup --keep {{ [kubeadm_node.etcd_backups, 1] | max }}
  delegate_to: "{{ kubeadm_control.item }}"
  register: kubeadm_snapshot
  changed_when: true

- name: Fetch the archive
  ansible.builtin.fetch:
    src: "{{ kubeadm_snapshot.stdout }}"
    dest: "{{ kubeadm_archive }}"
    flat: true
  delegate_to: "{{ kubeadm_control.item }}"
  when: not ansible_check_mode
  no_log: true
