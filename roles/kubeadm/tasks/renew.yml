---
- name: Renew the certificates and restart the control plane
  kubeadm_update:
    action: renew
    node: "{{ kubeadm_node }}"

- name: Save the kubeconfig
  ansible.builtin.import_tasks: kubeconfig.yml
