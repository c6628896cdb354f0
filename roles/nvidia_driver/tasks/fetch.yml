---
# A version that cannot be had fails here, while the node is still in service.
- name: Fetch the kernel headers and the version pin
  pinned_packages:
    names: "{{ nvidia_driver_packages.first }}"
    replaces: "{{ nvidia_driver_pins }}"
    vault: "{{ ansible_facts | rackwright_vault(rackwright_node.repositories, rackwright_node.sources.mirror) }}"
    fetch: true

- name: Fetch the driver and Fabric Manager
  pinned_packages:
    names: "{{ nvidia_driver_packages.pinned }}"
    version: "{{ nvidia_driver_version }}"
    family: "{{ nvidia_driver_family }}"
    replaces: "{{ nvidia_driver_packages.replaces }}"
    fetch: true
