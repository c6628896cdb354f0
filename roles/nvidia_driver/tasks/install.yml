---
- name: Write the driver's settings
  managed_files:
    owner: nvidia_driver
    files: "{{ lookup('ansible.builtin.template', 'files.json.j2') | from_json }}"

- name: Install the kernel headers and the version pin
  pinned_packages:
    names: "{{ nvidia_driver_packages.first }}"
    replaces: "{{ nvidia_driver_pins }}"
    vault: "{{ ansible_facts | rackwright_vault(rackwright_node.repositories, rackwright_node.sources.mirror) }}"

- name: Install and hold the driver and Fabric Manager
  pinned_packages:
    names: "{{ nvidia_driver_packages.pinned }}"
    version: "{{ nvidia_driver_version }}"
    family: "{{ nvidia_driver_family }}"
    replaces: "{{ nvidia_driver_packages.replaces }}"
    stream: "{{ nvidia_driver_packages.stream }}"
  register: nvidia_driver_installed

- name: Install and hold the packages that have versions of their own
  pinned_packages:
    names: "{{ nvidia_driver_packages.later }}"
    family: ^nvidia-(fs|gds)
    newest: "{{ nvidia_driver_installed.installed | length > 0 }}"
    hold: true
  when: nvidia_driver_packages.later | length > 0

# nvidia-peermem takes symbols from the NIC driver when it is built, and nvidia-fs from both drivers.
- name: Rebuild the modules for the drivers that they link to
  managed_files:
    owner: nvidia_driver-nic
    files:
      /var/lib/rackwright/nvidia-built-for: >-
        {{ nvidia_driver_nic_driver }}{{ ' ' ~ nvidia_driver_version if nvidia_driver_storage else '' }}
    apply: "{{ lookup('ansible.builtin.file', 'rebuild.sh') }}"
  when: nvidia_driver_peermem or nvidia_driver_storage
