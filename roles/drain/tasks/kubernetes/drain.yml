---
- name: See whether the node is a member
  kubeadm_member:
    action: status
  register: drain_self

- name: Take the node out of service
  when:
    - drain_self.member
    - rackwright_controls | length > 0
    - not drain_held | default(false)
  block:
    - name: Find a control node
      ansible.builtin.include_role:
        name: kubeadm
        tasks_from: require_control

    - name: Drain the node
      kubernetes_drain:
        name: "{{ inventory_hostname }}"
        state: drained
        reason: "{{ drain_reason }}"
        evict: "{{ drain_allow_eviction or drain_allow_reboot }}"
        timeout: "{{ drain_timeout }}"
      delegate_to: "{{ kubeadm_control.item | default(inventory_hostname) }}"

    - name: Remember to put it back
      ansible.builtin.set_fact:
        drain_held: true
