---
- name: Look for a client that still reads through the group
  ansible.builtin.shell: |
    for mark in /run/rackwright/storage/*/cache-group; do findmnt --noheadings --mountpoint "${mark%/*}/mount"; done
    true
  register: cache_group_clients
  changed_when: false

- name: Require that none does
  ansible.builtin.assert:
    that: ansible_check_mode or cache_group_clients.stdout | length == 0
    fail_msg: The store's client still uses the cache group. Run the role storage_clients first, with --drain.
    quiet: true

- name: Stop the service
  current_service:
    name: cache-group.service
    wanted: false

# The node's own cache gets the room back.
- name: Remove its blocks and its keys
  ansible.builtin.shell: |
    set -e
    service=/usr/local/lib/rackwright/rackwright_cache_group.py
    if [ -e $service ]; then python3 -IB $service empty; fi
    rm -rf /etc/rackwright/cache-group
  changed_when: true
