---
- name: Run keepalived
  current_service:
    name: keepalived
    wanted: "{{ kubeadm_node.vip is not none }}"
    files: [/etc/keepalived/keepalived.conf]

- name: Schedule etcd's backups
  current_service:
    name: etcd-backup.timer
    wanted: "{{ kubeadm_node.etcd_backups > 0 }}"
    files: [/etc/systemd/system/etcd-backup.*]
