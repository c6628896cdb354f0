---
- name: Drain the node
  ansible.builtin.include_role:
    name: drain
  vars:
    drain_reason: An upgrade of Kubernetes

- name: Install the new kubeadm
  pinned_packages:
    names: [kubeadm]
    version: "{{ kubeadm_node.version }}"

- name: Run kubeadm upgrade
  kubeadm_update:
    action: upgrade
    node: "{{ kubeadm_node }}"
