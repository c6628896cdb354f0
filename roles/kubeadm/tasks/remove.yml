---
- name: Find another control node
  ansible.builtin.include_tasks: require_control.yml
  vars:
    kubeadm_asked: "{{ kubeadm_controls | reject('eq', kubeadm_departing) }}"

- name: Drain the node
  kubernetes_drain:
    name: "{{ kubeadm_departing }}"
    state: drained
    reason: Removal
    evict: "{{ drain_allow_eviction | default(false) }}"
  delegate_to: "{{ kubeadm_control.item }}"

- name: Take it out of etcd
  ansible.builtin.command: /usr/local/sbin/rackwright-etcd forget {{ kubeadm_departing | quote }}
  delegate_to: "{{ kubeadm_control.item }}"
  register: kubeadm_forgotten
  changed_when: kubeadm_forgotten.stdout != ''

- name: Reset the machine, if it is still there
  when: kubeadm_departing == inventory_hostname
  ignore_unreachable: true
  block:
    - name: Let go of the API's address
      current_service:
        name: keepalived
        wanted: false
      when: kubeadm_node.control_plane

    - name: Run kubeadm reset
      kubeadm_member:
        action: leave

- name: Delete the Node
  kubernetes_drain:
    name: "{{ kubeadm_departing }}"
    state: absent
  delegate_to: "{{ kubeadm_control.item }}"
