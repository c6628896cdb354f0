---
# One of the kubeadm role's operations, on the nodes that --limit names: -e operation=NAME
- name: Operate on Kubernetes
  hosts: "{{ 'all' if ansible_limit is defined else '!all' }}"
  serial: "{{ 1 if operation | default('') == 'renew' else '100%' }}"
  any_errors_fatal: "{{ operation | default('') != 'refresh' }}"
  become: "{{ ansible_user != 'root' }}"
  gather_facts: false
  tasks:
    - name: Run the operation
      ansible.builtin.include_role:
        name: kubeadm
        tasks_from: "{{ operation }}"
