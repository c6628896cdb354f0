---
# The kernel refuses to unload a module that is in use, so this cannot pull a GPU from a job.
- name: Replace the loaded modules  # noqa: command-instead-of-module
  ansible.builtin.shell: |
    systemctl stop nvidia-fabricmanager nvidia-persistenced
    for module in nvidia_uvm nvidia_drm nvidia_modeset nvidia_peermem nvidia nouveau; do
      modprobe --remove --quiet "$module"
    done
    modprobe nvidia
    nvidia-smi --query-gpu=driver_version --format=csv,noheader
  register: nvidia_driver_reloaded
  changed_when: true
  failed_when: false

- name: Reboot into the new driver
  when: nvidia_driver_version not in nvidia_driver_reloaded.stdout_lines
  block:
    - name: Require leave to reboot
      ansible.builtin.assert:
        that: nvidia_driver_allow_reboot
        fail_msg: >-
          Driver {{ nvidia_driver_version }} is installed but could not be loaded:
          {{ nvidia_driver_reloaded.stdout }} {{ nvidia_driver_reloaded.stderr }}.
          Drain the node and pass --allow-reboot.
        quiet: true

    - name: Rebuild the initramfs without nouveau
      ansible.builtin.command:
        cmd: update-initramfs -u
        removes: /usr/sbin/update-initramfs
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: 1800
