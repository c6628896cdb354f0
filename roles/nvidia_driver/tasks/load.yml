---
- name: Replace the loaded modules
  ansible.builtin.script: reload.sh {{ 'drained' if drain_held | default(false) else 'running' }}
  register: nvidia_driver_reloaded
  changed_when: true
  failed_when: false

- name: Reboot into the new driver
  when: nvidia_driver_reloaded.stdout is not search('(?m)^' ~ nvidia_driver_banner)
  block:
    - name: Rebuild the initramfs without nouveau
      ansible.builtin.command: "{{ item.command }}"
      args:
        removes: "{{ item.program }}"
      loop:
        - {command: update-initramfs -u, program: /usr/sbin/update-initramfs}
        - {command: dracut --force, program: /etc/redhat-release}
      changed_when: true

    - name: Reboot
      ansible.builtin.include_role:
        name: drain
        tasks_from: reboot
      vars:
        drain_reason: >-
          Driver {{ nvidia_driver_version }}, which could not be loaded
          ({{ nvidia_driver_reloaded.stdout_lines[:3] | join(' ') }}),
