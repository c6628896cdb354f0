---
rails_links: "{{ rackwright_node.rails | selectattr('address') }}"
rails_backend: "{{ 'netplan' if ansible_facts.os_family == 'Debian' else 'networkmanager' }}"
rails_packages: "{{ ansible_facts | rackwright_packages(rails_backend, 'lldp') }}"
rails_wait: 30
