---
# Each control node has a certificate of its own, so only one may be the source.
- name: Copy the kubeconfig to the controller
  when: inventory_hostname == kubeadm_controls | first or kubeadm_kubeconfig is not exists
  block:
    - name: Read the administrator's kubeconfig
      ansible.builtin.slurp:
        src: /etc/kubernetes/admin.conf
      register: kubeadm_admin
      no_log: true

    - name: Save the kubeconfig beside the spec
      ansible.builtin.copy:
        content: "{{ kubeadm_admin.content | b64decode }}"
        dest: "{{ kubeadm_kubeconfig }}"
        mode: "0600"
      delegate_to: localhost
      become: false
      diff: false
      no_log: true
