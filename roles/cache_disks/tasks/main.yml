---
- name: Install the XFS tools
  pinned_packages:
    names: [xfsprogs]

- name: Format and mount the cache disks
  cache_disks:
    disks: "{{ cache_disks_patterns }}"
    mount: "{{ cache_disks_mount }}"
    wipe: "{{ cache_disks_wipe }}"

- name: Close the volumes' folder to the node's own users
  ansible.builtin.file:
    path: "{{ cache_disks_mount }}/0/volumes"
    state: directory
    mode: "0700"
  when: cache_disks_directories | length > 0

- name: Make each volume's folder
  ansible.builtin.file:
    path: "{{ cache_disks_mount }}/0/{{ item }}"
    state: directory
    mode: "1777"
  loop: "{{ cache_disks_directories }}"
