---
- name: Make a folder for kubeadm's patches
  ansible.builtin.file:
    path: /etc/kubernetes/patches
    state: directory
    mode: "0755"

- name: Write kubeadm's patches
  ansible.builtin.copy:
    content: "{{ item.value | to_nice_json }}\n"
    dest: /etc/kubernetes/patches/{{ item.key }}.json
    mode: "0600"
  loop: "{{ kubeadm_node.patches | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Run kubeadm init
  kubeadm_member:
    action: init
    documents: "{{ kubeadm_node.init }}"
  when: not kubeadm_membership.member

- name: Hand the cluster over
  when: kubeadm_membership.member or not ansible_check_mode
  block:
    - name: Set the Corefile
      ansible.builtin.command:
        argv:
          - kubectl
          - --kubeconfig=/etc/kubernetes/admin.conf
          - --namespace=kube-system
          - patch
          - configmap/coredns
          - --dry-run={{ 'server' if ansible_check_mode else 'none' }}
          - "--patch={{ {'data': {'Corefile': kubeadm_node.corefile}} | to_json }}"
        expand_argument_vars: false
      register: kubeadm_corefile
      changed_when: "'no change' not in kubeadm_corefile.stdout"
      until: kubeadm_corefile.rc == 0
      retries: 30
      delay: 2
      check_mode: false
      when: kubeadm_node.corefile is not none

    - name: Read the administrator's kubeconfig
      ansible.builtin.slurp:
        src: /etc/kubernetes/admin.conf
      register: kubeadm_admin
      no_log: true

    - name: Make a folder for the kubeconfig
      ansible.builtin.file:
        path: "{{ kubeadm_kubeconfig | dirname }}"
        state: directory
        mode: "0700"
      delegate_to: localhost
      become: false

    - name: Save the kubeconfig beside the spec
      ansible.builtin.copy:
        content: "{{ kubeadm_admin.content | b64decode }}"
        dest: "{{ kubeadm_kubeconfig }}"
        mode: "0600"
      delegate_to: localhost
      become: false
      diff: false
      no_log: true
