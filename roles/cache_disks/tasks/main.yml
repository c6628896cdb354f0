---
- name: Install the disk tools
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('xfs', cache_disks_raid and 'raid') }}"

- name: List the disks
  ansible.builtin.command: "{{ cache_disks_choice | rackwright_disk_probe }}"
  register: cache_disks_probe
  changed_when: false
  check_mode: false

- name: Set the cache up
  vars:
    cache_disks_found: "{{ cache_disks_choice | rackwright_disks(cache_disks_probe.stdout) }}"
  block:
    - name: Require the planned disks
      ansible.builtin.assert:
        that: cache_disks_found.shortfall is none
        fail_msg: "No disk was touched: {{ cache_disks_found.shortfall }}."
        quiet: true

    - name: Format and mount the cache disks
      cache_disks:
        disks: "{{ cache_disks_found.paths }}"
        mount: "{{ cache_disks_mount }}"
        raid: "{{ cache_disks_raid }}"
        directories: "{{ cache_disks_directories }}"
        wipe: "{{ cache_disks_wipe }}"
