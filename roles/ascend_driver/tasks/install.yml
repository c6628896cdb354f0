---
- name: Install the build tools
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('ascend') }}"
    vault: "{{ ansible_facts | rackwright_vault(rackwright_node.repositories, rackwright_node.sources.mirror) }}"

# The installer needs a login shell for this user. It has neither a password nor a key.
- name: Make the driver's own user
  ansible.builtin.user:
    name: HwHiAiUser
    shell: /bin/bash

- name: Fetch the installer
  managed_files:
    owner: ascend_driver
    files:
      /var/cache/rackwright/ascend-driver.run: "{{ ascend_driver_installer | combine({'mode': '700'}) }}"

- name: Require leave to reboot, which a new version needs
  ansible.builtin.assert:
    that: ascend_driver_installed.rc != 0 or drain_allow_reboot | default(false)
    fail_msg: A change of the Ascend driver needs a reboot. Pass --allow-reboot.
    quiet: true

- name: Drain the node
  ansible.builtin.include_role:
    name: drain
  vars:
    drain_reason: A change of the NPU driver

- name: Run the installer
  ansible.builtin.command: >-
    /var/cache/rackwright/ascend-driver.run --nox11 --quiet
    {{ '--upgrade' if ascend_driver_installed.rc == 0 else '--full --install-for-all' }}
  changed_when: true

- name: Reboot into the new driver
  ansible.builtin.include_role:
    name: drain
    tasks_from: reboot
  vars:
    drain_reason: The new NPU driver
  when: ascend_driver_installed.rc == 0
