---
cache_group_settings: "{{ rackwright_node.cache_group }}"
cache_group_address: "{{ rackwright_node.address | split('/') | first }}"
