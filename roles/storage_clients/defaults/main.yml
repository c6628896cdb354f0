---
storage_clients_purposes: "{{ rackwright_node.storage.purposes }}"
storage_clients_packages: "{{ rackwright_node.storage.packages }}"
storage_clients_modules: "{{ rackwright_node.storage.modules }}"
storage_clients_mounts: "{{ rackwright_node.storage.mounts }}"
storage_clients_file_systems: "{{ rackwright_node.storage.file_systems }}"
storage_clients_juicefs: "{{ rackwright_node.storage.client }}"
storage_clients_targets: "{{ rackwright_node.storage.targets }}"
