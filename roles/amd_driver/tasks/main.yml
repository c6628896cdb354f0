---
- name: Read which release is installed
  ansible.builtin.command: cat /var/lib/rackwright/amdgpu
  register: amd_driver_installed
  changed_when: false
  failed_when: false
  check_mode: false

- name: Read which release of ROCm is installed
  ansible.builtin.command: cat /var/lib/rackwright/rocm
  register: amd_driver_rocm_installed
  changed_when: false
  failed_when: false
  check_mode: false

- name: Drain before the driver changes
  ansible.builtin.include_role:
    name: drain
  vars:
    drain_reason: A change of the GPU driver
  when: amd_driver_installed.stdout != amd_driver_release

# The distributions have older packages of the same names.
- name: Write the driver's settings
  managed_files:
    owner: amd_driver
    files:
      /etc/apt/preferences.d/rackwright-amd: >-
        {{ lookup('ansible.builtin.file', 'preferences', rstrip=false) if ansible_facts.os_family == 'Debian' else none }}
      /etc/modules-load.d/rackwright-amdgpu.conf: "amdgpu\n"

- name: Install and hold the driver
  pinned_packages:
    names: "{{ amd_driver_packages }}"
    family: ^amdgpu-
    newest: "{{ amd_driver_installed.stdout != amd_driver_release }}"
    hold: true
    vault: "{{ ansible_facts | rackwright_vault(rackwright_node.repositories, rackwright_node.sources.mirror) }}"

- name: Install and hold rocm-smi
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('rocm') }}"
    family: ^rocm-core$
    newest: "{{ amd_driver_rocm_installed.stdout != amd_driver_rocm }}"
    hold: true

# The kernel refuses to unload a module that is in use, so this cannot pull a GPU from a job.
- name: Load the driver
  ansible.builtin.shell: |
    current() { test "$(cat /sys/module/amdgpu/version)" = "$(modinfo -F version amdgpu)"; }
    if current; then exit; fi
    echo reloading
    modprobe --remove --quiet amdgpu
    modprobe amdgpu && current
  register: amd_driver_loaded
  changed_when: "'reloading' in amd_driver_loaded.stdout"
  failed_when: false

- name: Reboot into the new driver
  ansible.builtin.include_role:
    name: drain
    tasks_from: reboot
  vars:
    drain_reason: The new GPU driver
  when: not ansible_check_mode and amd_driver_loaded.rc != 0

- name: Read the GPUs
  ansible.builtin.command: "{{ rackwright_node | rackwright_probe('amd_driver') }}"
  register: amd_driver_probe
  changed_when: false

- name: Require a working driver
  vars:
    amd_driver_faults: "{{ rackwright_node | rackwright_faults('amd_driver', amd_driver_probe.stdout) }}"
  ansible.builtin.assert:
    that: amd_driver_faults | length == 0
    fail_msg: "{{ amd_driver_faults | map(attribute='text') | join('; ') }}"
    quiet: true
  when: not ansible_check_mode

- name: Record the releases
  managed_files:
    owner: amd_driver-release
    files:
      /var/lib/rackwright/amdgpu: "{{ amd_driver_release }}"
      /var/lib/rackwright/rocm: "{{ amd_driver_rocm }}"
