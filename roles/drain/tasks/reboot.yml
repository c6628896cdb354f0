---
- name: Require leave to reboot
  ansible.builtin.assert:
    that: drain_allow_reboot
    fail_msg: "{{ drain_reason }} needs a reboot. Pass --allow-reboot."
    quiet: true

- name: Drain first
  ansible.builtin.import_tasks: main.yml

- name: Reboot
  ansible.builtin.reboot:
    reboot_command: systemctl reboot
    reboot_timeout: 1800
    test_command: sh -c 'timeout 300 systemctl is-system-running --wait; true'
