---
ascend_driver_version: "{{ rackwright_node.gpus.driver or '' }}"
ascend_driver_installer: "{{ rackwright_node.gpus.installer or {} }}"
ascend_driver_ports: "{{ rackwright_node.npu_ports }}"
