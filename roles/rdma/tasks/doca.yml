---
- name: Read which DOCA release is installed
  ansible.builtin.command: cat /var/lib/rackwright/doca
  register: rdma_doca
  changed_when: false
  failed_when: false
  check_mode: false

- name: Drain before the NIC driver changes
  ansible.builtin.include_role:
    name: drain
  vars:
    drain_reason: A change of the NIC driver
  when: rdma_doca.stdout != rdma_doca_version

- name: Install and hold DOCA-OFED
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('doca') }}"
    family: ^(doca|mlnx|kmod-mlnx)-
    newest: "{{ rdma_doca.stdout != rdma_doca_version }}"
    hold: true
    vault: "{{ ansible_facts | rackwright_vault(rackwright_node.repositories, rackwright_node.sources.mirror) }}"

- name: Compare the loaded NIC driver with the installed one
  ansible.builtin.shell: test "$(cat /sys/module/mlx5_core/version)" = "$(modinfo -F version mlx5_core)"
  register: rdma_loaded
  changed_when: false
  failed_when: false
  check_mode: false

# Restarting openibd would take the management link down on many servers.
- name: Reboot into the new NIC driver
  ansible.builtin.include_role:
    name: drain
    tasks_from: reboot
  vars:
    drain_reason: The new NIC driver
  when: rdma_loaded.rc != 0 and not ansible_check_mode

- name: Record the release
  managed_files:
    owner: rdma-doca
    files:
      /var/lib/rackwright/doca: "{{ rdma_doca_version }}"
