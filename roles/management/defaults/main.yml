---
management_link: "{{ rackwright_node.management }}"
management_backend: "{{ 'netplan' if ansible_facts.os_family == 'Debian' else 'networkmanager' }}"
management_allow_move: false
management_patience: 90
