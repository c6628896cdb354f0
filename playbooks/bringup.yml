---
# `rackwright bringup` sets rackwright_pending to the roles that its probe found work for.
- name: Bring up the control nodes, one at a time
  hosts: role_control_plane:!state_maintenance
  serial: 1
  become: "{{ ansible_user != 'root' }}"
  gather_subset: ["!all", "!min", distribution, platform]
  vars:
    bringup_roles: "{{ rackwright_pending[inventory_hostname] | default(rackwright_roles) }}"
  tasks:
    - name: Run the roles
      ansible.builtin.import_tasks: tasks/roles.yml

- name: Bring up the other nodes, in batches
  hosts: all:!role_control_plane:!state_maintenance:!boot_servers
  serial: "{{ rackwright_batch | default('10%') }}"
  become: "{{ ansible_user != 'root' }}"
  gather_subset: ["!all", "!min", distribution, platform]
  vars:
    bringup_roles: "{{ rackwright_pending[inventory_hostname] | default(rackwright_roles) }}"
  tasks:
    - name: Run the roles
      ansible.builtin.import_tasks: tasks/roles.yml
