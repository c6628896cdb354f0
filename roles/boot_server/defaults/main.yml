---
boot_server_cluster: "{{ rackwright_boot.cluster }}"
boot_server_port: "{{ rackwright_boot.port }}"
boot_server_reservations: "{{ rackwright_boot.reservations }}"
boot_server_nodes: "{{ rackwright_boot.nodes }}"
boot_server_downloads: "{{ rackwright_boot.downloads }}"
