---
- name: See whether the node is a member
  kubeadm_member:
    action: join
  check_mode: true
  changed_when: false
  register: kubeadm_membership

- name: Read the kubelet's version
  ansible.builtin.command: kubelet --version
  register: kubeadm_kubelet
  changed_when: false
  failed_when: false
  check_mode: false
  when: kubeadm_membership.member

- name: Refuse to change a member's version
  ansible.builtin.assert:
    that: kubeadm_kubelet.rc != 0 or kubeadm_kubelet.stdout is search(' v' ~ kubeadm_node.version | regex_escape ~ '\\b')
    fail_msg: >-
      The node runs {{ kubeadm_kubelet.stdout }} and the spec asks for {{ kubeadm_node.version }}.
      Upgrade it with `kubeadm upgrade`, then run bring-up again.
    quiet: true
  when: kubeadm_membership.member

- name: Install the packet filter that kube-proxy uses
  pinned_packages:
    names: [nftables]

- name: Install and hold Kubernetes
  pinned_packages:
    names: [kubelet, kubeadm, kubectl]
    version: "{{ kubeadm_node.version }}"

- name: Start the control plane
  ansible.builtin.import_tasks: control_plane.yml
  when: kubeadm_node.control_plane

- name: Join the cluster
  ansible.builtin.import_tasks: join.yml
  when: not kubeadm_node.control_plane and not kubeadm_membership.member

- name: Run the kubelet
  current_service:
    name: kubelet

- name: Label the node and wait until it is Ready
  kubernetes_node:
    name: "{{ kubeadm_node.registration.name }}"
    labels: "{{ kubeadm_node.labels }}"
    taints: "{{ kubeadm_node.taints }}"
  delegate_to: "{{ kubeadm_node.first_control }}"
  throttle: 20
  when: kubeadm_membership.member or not ansible_check_mode
