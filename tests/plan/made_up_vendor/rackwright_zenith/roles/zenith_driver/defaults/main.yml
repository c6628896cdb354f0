---
zenith_driver_version: "{{ rackwright_node.gpus.driver }}"
