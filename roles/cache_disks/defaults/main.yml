---
cache_disks_choice: "{{ rackwright_node.cache }}"
cache_disks_raid: "{{ rackwright_node.cache.raid }}"
cache_disks_mount: "{{ rackwright_node.cache.mount }}"
cache_disks_directories: "{{ rackwright_node.cache.directories }}"
cache_disks_wipe: false
