---
# The module's own word holds even when nvidia-smi no longer matches it.
- name: Read the loaded driver's version
  ansible.builtin.command: cat /proc/driver/nvidia/version
  register: nvidia_driver_loaded
  changed_when: false
  failed_when: false
  check_mode: false

- name: Take the GPUs out of use
  when: nvidia_driver_loaded.rc == 0 and nvidia_driver_loaded.stdout is not match(nvidia_driver_banner)
  block:
    - name: Drain the node
      ansible.builtin.include_role:
        name: drain
      vars:
        drain_reason: A change of the GPU driver

    - name: Look for other work on the GPUs
      ansible.builtin.command: nvidia-smi --query-compute-apps=pid --format=csv,noheader
      register: nvidia_driver_users
      changed_when: false
      failed_when: false

    - name: Require idle GPUs
      ansible.builtin.assert:
        that: drain_allow_reboot | default(false) or nvidia_driver_users.rc != 0 or nvidia_driver_users.stdout == ''
        fail_msg: The driver has to change, but the GPUs are in use. End that work, or pass --allow-reboot.
        quiet: true
      when: not ansible_check_mode

- name: Write the driver's settings
  managed_files:
    owner: nvidia_driver
    files: "{{ lookup('ansible.builtin.template', 'files.json.j2') | from_json }}"

- name: Install the kernel headers and the version pin
  pinned_packages:
    names: "{{ nvidia_driver_packages.first }}"

- name: Install and hold the driver and Fabric Manager
  pinned_packages:
    names: "{{ nvidia_driver_packages.pinned }}"
    version: "{{ nvidia_driver_version }}"
    family: nvidia|^cuda-drivers|^libcuda|^libnv
    stream: "{{ nvidia_driver_packages.stream }}"

- name: Install NVLSM and GPUDirect Storage
  pinned_packages:
    names: "{{ nvidia_driver_packages.later }}"
  when: nvidia_driver_packages.later | length > 0

# nvidia-peermem and nvidia-fs take symbols from the NIC driver when they are built.
- name: Rebuild the modules for the NIC driver
  managed_files:
    owner: nvidia_driver-nic
    files:
      /var/lib/rackwright/nvidia-built-for: "{{ nvidia_driver_nic_driver }}"
    apply: "{{ lookup('ansible.builtin.file', 'rebuild.sh') }}"
  when: nvidia_driver_peermem or nvidia_driver_storage

- name: Load the new driver
  ansible.builtin.include_tasks: load.yml
  when: not ansible_check_mode and nvidia_driver_loaded.stdout is not match(nvidia_driver_banner)

- name: Load the modules that go with it
  ansible.builtin.command:
    cmd: modprobe {{ item }}
    creates: /sys/module/{{ item }}
  loop: "{{ nvidia_driver_modules }}"

- name: Run the persistence daemon
  current_service:
    name: nvidia-persistenced
    files: [/etc/systemd/system/nvidia-persistenced.service.d/*.conf]

- name: Run Fabric Manager
  current_service:
    name: nvidia-fabricmanager
  when: nvidia_driver_fabric_manager

- name: Prove the driver
  ansible.builtin.include_tasks: prove.yml
  when: not ansible_check_mode
