---
# The mounts of the units in storage_clients_planned, except those of storage_clients_kept.
- name: Unmount the stores that have left the spec
  vars:
    storage_clients_gone: >-
      {{ storage_clients_planned.paths | select('match', '/etc/systemd/system/storage-')
         | map('regex_replace', '^.*/storage-(.*)[.]service$', '\1') | difference(storage_clients_kept) | sort }}
    storage_clients_ending: "{{ storage_clients_gone | map('regex_replace', '^', '/storage/') }}"
  when: storage_clients_gone | length > 0
  block:
    - name: Free the mounts that are to go
      ansible.builtin.include_tasks: free.yml

    # systemd takes a unit for stopped even when its command to unmount has failed.
    - name: Stop their services  # noqa: command-instead-of-module
      ansible.builtin.shell: |
        systemctl stop storage-{{ item }}.service
        if findmnt --nocanonicalize --mountpoint /storage/{{ item }} >/dev/null; then umount --no-canonicalize /storage/{{ item }}; fi
      loop: "{{ storage_clients_gone }}"
      changed_when: true
