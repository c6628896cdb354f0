---
- name: Set up the boot servers
  hosts: boot_servers
  become: "{{ ansible_user != 'root' }}"
  gather_subset: ["!all", "!min", distribution, platform]
  roles:
    - boot_server
