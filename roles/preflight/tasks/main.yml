---
- name: Require the spec as the inventory
  ansible.builtin.assert:
    that: rackwright_kubeconfig is defined
    fail_msg: A rendered inventory can fall behind the lock. Use the spec itself, with -i fleet.yaml.
    quiet: true

- name: Require a supported operating system
  ansible.builtin.assert:
    that: ansible_facts.os_family in preflight_os_families
    fail_msg: "{{ ansible_facts.distribution }} is not supported. The roles need Debian or Ubuntu."
    quiet: true

- name: Require a single control-plane node
  ansible.builtin.assert:
    that: rackwright_control_nodes <= 1
    fail_msg: The roles build a control plane of one node, and the spec has {{ rackwright_control_nodes }}.
    quiet: true
