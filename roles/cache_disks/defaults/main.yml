---
cache_disks_patterns: "{{ rackwright_node.cache.disks }}"
cache_disks_mount: "{{ rackwright_node.cache.mount }}"
cache_disks_directories: "{{ rackwright_node.cache.directories }}"
cache_disks_wipe: false
