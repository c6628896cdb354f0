---
- name: Restart the kubelet, which leaves its pods running
  ansible.builtin.systemd_service:
    name: kubelet
    state: restarted
