---
- name: Read the boot id
  kubeadm_member:
    action: status
  register: drain_self

- name: Lift a cordon of ours
  when: drain_self.member
  block:
    - name: Find a control node
      ansible.builtin.include_role:
        name: kubeadm
        tasks_from: require_control
      when: kubeadm_control.item is not defined

    - name: Uncordon the node
      kubernetes_drain:
        name: "{{ inventory_hostname }}"
        state: released
        boot: "{{ drain_self.boot }}"
        timeout: "{{ drain_timeout }}"
      delegate_to: "{{ kubeadm_control.item | default(inventory_hostname) }}"
