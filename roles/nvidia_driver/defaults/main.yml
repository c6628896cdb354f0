---
nvidia_driver_version: "{{ rackwright_node.gpus.driver }}"
nvidia_driver_open_modules: "{{ rackwright_node.gpus.open_modules }}"
nvidia_driver_fabric_manager: "{{ rackwright_node.gpus.fabric_manager }}"
nvidia_driver_allow_reboot: false
