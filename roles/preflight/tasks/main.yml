---
- name: Require the spec as the inventory
  ansible.builtin.assert:
    that: rackwright_kubeconfig is defined
    fail_msg: A rendered inventory can fall behind the lock. Use the spec itself, with -i fleet.yaml.
    quiet: true

- name: Probe the machine
  ansible.builtin.command: "{{ preflight_node | rackwright_probe('preflight') }}"
  register: preflight_probe
  changed_when: false
  check_mode: false

- name: Require the planned machine, with a supported system and room to install
  vars:
    preflight_faults: "{{ preflight_node | rackwright_faults('preflight', preflight_probe.stdout) }}"
  ansible.builtin.assert:
    that: preflight_faults | length == 0
    fail_msg: "{{ preflight_faults | map(attribute='text') | join('; ') }}"
    quiet: true
