---
base_hostname: "{{ rackwright_node.name }}"
base_address: "{{ rackwright_node.address | split('/') | first }}"
base_sysctls: "{{ rackwright_node.sysctls }}"
base_repositories: "{{ base_vendor_repositories if rackwright_node.repositories is none else rackwright_node.repositories }}"
