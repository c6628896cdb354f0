---
# A member whose kubelet has stopped needs it back before it can be asked anything.
- name: Start the kubelet
  ansible.builtin.systemd_service:
    name: kubelet
    state: started
  when: kubeadm_self.member and kubeadm_control.item is not defined

- name: Require a control node
  ansible.builtin.include_tasks: require_control.yml
  when: kubeadm_control.item is not defined and not kubeadm_node.control_plane

- name: Apply the settings
  kubeadm_update:
    action: settings
    node: "{{ kubeadm_node }}"
    cluster: "{{ kubeadm_control.applied | default({}) }}"

- name: Save the kubeconfig
  ansible.builtin.include_tasks: kubeconfig.yml
  when: kubeadm_node.control_plane

- name: Run the kubelet
  current_service:
    name: kubelet
    files: [/usr/bin/kubelet, /var/lib/kubelet/config.yaml]

- name: Label the node and wait until it is Ready
  kubernetes_node:
    name: "{{ kubeadm_node.registration.name }}"
    labels: "{{ kubeadm_node.labels }}"
    taints: "{{ kubeadm_node.taints }}"
    pod_range: "{{ kubeadm_node.pod_range }}"
  delegate_to: "{{ inventory_hostname if kubeadm_node.control_plane else kubeadm_control.item | default(inventory_hostname) }}"
