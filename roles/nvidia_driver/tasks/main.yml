---
- name: Read the loaded driver's version
  ansible.builtin.command: nvidia-smi --query-gpu=driver_version --format=csv,noheader
  register: nvidia_driver_loaded
  changed_when: false
  failed_when: false
  check_mode: false

- name: Look for work on the GPUs
  ansible.builtin.command: nvidia-smi --query-compute-apps=pid --format=csv,noheader
  register: nvidia_driver_users
  changed_when: false
  failed_when: false
  check_mode: false
  when: nvidia_driver_loaded.rc == 0 and nvidia_driver_version not in nvidia_driver_loaded.stdout_lines

- name: Require idle GPUs
  ansible.builtin.assert:
    that: nvidia_driver_allow_reboot or nvidia_driver_users.stdout | default('') | length == 0
    fail_msg: The driver has to change, but the GPUs are in use. Drain the node, or pass --allow-reboot.
    quiet: true

- name: Keep nouveau off the GPUs
  ansible.builtin.copy:
    src: nouveau.conf
    dest: /etc/modprobe.d/rackwright-nouveau.conf
    mode: "0644"

- name: Install the driver
  vars:
    nvidia_driver_packages: >-
      {{ nvidia_driver_version
         | nvidia_packages(ansible_facts.distribution, nvidia_driver_open_modules, nvidia_driver_fabric_manager) }}
  block:
    - name: Install the kernel headers and the version pin
      pinned_packages:
        names: "{{ ['linux-headers-' ~ ansible_facts.kernel | lower] + nvidia_driver_packages.pinning }}"

    - name: Install and hold the driver and Fabric Manager
      pinned_packages:
        names: "{{ nvidia_driver_packages.driver }}"
        version: "{{ nvidia_driver_version }}"
        family: nvidia|^cuda-drivers|^libcuda|^libnv

- name: Make a folder for the persistence daemon's settings
  ansible.builtin.file:
    path: /etc/systemd/system/nvidia-persistenced.service.d
    state: directory
    mode: "0755"

- name: Turn persistence mode on
  ansible.builtin.copy:
    src: persistence.conf
    dest: /etc/systemd/system/nvidia-persistenced.service.d/rackwright.conf
    mode: "0644"

- name: Load the new driver
  ansible.builtin.include_tasks: load.yml
  when: not ansible_check_mode and nvidia_driver_version not in nvidia_driver_loaded.stdout_lines | default([])

- name: Run the persistence daemon
  current_service:
    name: nvidia-persistenced
    files: [/etc/systemd/system/nvidia-persistenced.service.d/*.conf]

- name: Run Fabric Manager
  current_service:
    name: nvidia-fabricmanager
  when: nvidia_driver_fabric_manager
