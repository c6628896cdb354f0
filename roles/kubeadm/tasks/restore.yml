---
# Runs on every control node. The first becomes a cluster of one, which the others then join.
- name: Require every control node to answer before any is stopped
  kubeadm_member:
    action: status

- name: Send the archive
  ansible.builtin.copy:
    src: "{{ kubeadm_archive }}"
    dest: /var/lib/rackwright/restore.tar.gz
    mode: "0600"
  diff: false
  when: inventory_hostname == kubeadm_controls | first

- name: Check the archive before anything stops
  ansible.builtin.command: >-
    /usr/local/sbin/rackwright-etcd check /var/lib/rackwright/restore.tar.gz {{ kubeadm_node.endpoint }} {{ kubeadm_node.version }}
  changed_when: false
  when: inventory_hostname == kubeadm_controls | first

- name: Stop the control plane, and set its data aside
  kubeadm_member:
    action: leave

- name: Start from the archive
  when: inventory_hostname == kubeadm_controls | first
  block:
    - name: Run kubeadm init on the restored data
      kubeadm_member:
        action: init
        node: "{{ kubeadm_node }}"
        backup: /var/lib/rackwright/restore.tar.gz

    - name: Remove the archive
      ansible.builtin.file:
        path: /var/lib/rackwright/restore.tar.gz
        state: absent
