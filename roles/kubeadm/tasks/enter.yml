---
- name: Start a new cluster
  when: kubeadm_node.control_plane and kubeadm_control.item is not defined
  block:
    - name: Refuse to start a second cluster
      ansible.builtin.assert:
        that:
          - kubeadm_kubeconfig is not exists
          - kubeadm_answers.results | selectattr('member', 'defined') | selectattr('member') | list | length == 0
          # Someone else's state folder may hold the kubeconfig, and a silent node the cluster.
          - inventory_hostname == kubeadm_controls | first
          - kubeadm_answers.results | selectattr('unreachable', 'defined') | list | length * 2 < kubeadm_controls | length
        fail_msg: >-
          No API server answers, but this may not be a new cluster: {{ kubeadm_kubeconfig }} exists, another control node
          is a member or comes first, or half of them cannot be reached. Repair them, or use
          `rackwright kubernetes restore`. To start afresh, reset them all and delete that file.
        quiet: true
      when: not ansible_check_mode or inventory_hostname == kubeadm_controls | first

    - name: Run kubeadm init
      kubeadm_member:
        action: init
        node: "{{ kubeadm_node }}"

    - name: Serve as the control node
      ansible.builtin.set_fact:
        kubeadm_control: {item: "{{ inventory_hostname }}", applied: {}, started: true}

- name: Join the cluster
  when: kubeadm_control.started is not defined
  block:
    - name: Require a control node
      ansible.builtin.assert:
        that: kubeadm_control.item is defined or ansible_check_mode
        fail_msg: No control node's API server answers. Asked {{ kubeadm_controls | join(', ') }}.
        quiet: true

    - name: Make a short-lived join token
      kubeadm_member:
        action: invite
        node: "{{ kubeadm_node }}"
      delegate_to: "{{ kubeadm_control.item | default(inventory_hostname) }}"
      register: kubeadm_invitation
      throttle: 20
      no_log: true

    - name: Run kubeadm join
      kubeadm_member:
        action: join
        node: "{{ kubeadm_node }}"
        invitation: "{{ kubeadm_invitation.invitation }}"
