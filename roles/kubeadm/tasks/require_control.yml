---
- name: Look for a control node
  ansible.builtin.import_tasks: find_control.yml

- name: Require a control node
  ansible.builtin.assert:
    that: kubeadm_control.item is defined
    fail_msg: No control node's API server answers. Asked {{ kubeadm_asked | default(kubeadm_controls) | join(', ') }}.
    quiet: true
