---
- name: See which of them are mounted, and who has them open
  ansible.builtin.shell: |
    for path in {{ storage_clients_ending | map('quote') | join(' ') }}; do
      findmnt --nocanonicalize --noheadings --output TARGET --mountpoint "$path" || continue
      find /proc/[0-9]*/cwd /proc/[0-9]*/fd -maxdepth 1 '(' -lname "$path" -o -lname "$path/*" -o -lname '/volumes/*/*' ')' -print -quit 2>/dev/null
    done
    true
  changed_when: false
  check_mode: false
  register: storage_clients_use

- name: Require leave to take a mount from a process
  ansible.builtin.assert:
    that: >-
      '/proc/' not in storage_clients_use.stdout
      or drain_allow_eviction | default(false) or drain_allow_reboot | default(false)
    fail_msg: "A mount has to end, and is in use: {{ storage_clients_use.stdout_lines | join(' ') }}. Pass --drain."
    quiet: true

- name: Drain the node
  ansible.builtin.include_role:
    name: drain
  vars:
    drain_reason: A change of {{ storage_clients_ending | join(', ') }}
  when: storage_clients_use.stdout | length > 0
