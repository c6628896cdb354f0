---
- name: Read the installed driver's version
  ansible.builtin.command: grep --only-matching --perl-regexp '(?<=^Version=).*' /usr/local/Ascend/driver/version.info
  register: ascend_driver_installed
  changed_when: false
  failed_when: false
  check_mode: false

- name: Require a driver
  ansible.builtin.assert:
    that: ascend_driver_version != '' or ascend_driver_installed.rc == 0
    fail_msg: The node has no Ascend driver. Give its version, url and sha256 under software.ascend.
    quiet: true

- name: Install the driver
  ansible.builtin.include_tasks: install.yml
  when: ascend_driver_version not in ['', ascend_driver_installed.stdout]

- name: Read the NPUs
  ansible.builtin.command: "{{ rackwright_node | rackwright_probe('ascend_driver') }}"
  register: ascend_driver_probe
  changed_when: false
  check_mode: false

# hccn_tool saves to /etc/hccn.conf, with other settings of its own, and the driver reads that at boot.
- name: Address the NPUs' ports
  vars:
    ascend_driver_drifted: >-
      {{ rackwright_node | rackwright_faults('ascend_driver', ascend_driver_probe.stdout)
         | selectattr('check', 'eq', 'npu-address') | map(attribute='subject') }}
    ascend_driver_tool: /usr/local/Ascend/driver/tools/hccn_tool -i {{ item.device }}
  ansible.builtin.shell: |
    set -e
    {{ ascend_driver_tool }} -ip -s address {{ item.address }} netmask {{ item.netmask }}
    {{ ascend_driver_tool }} -gateway -s gateway {{ item.gateway }}
    {{ ascend_driver_tool }} -netdetect -s address {{ item.gateway }}
  changed_when: true
  loop: "{{ ascend_driver_ports }}"
  loop_control:
    label: "{{ item.device }}"
  when: ascend_driver_drifted | select('match', 'probe|NPU ' ~ item.device ~ ' ') | list | length > 0
