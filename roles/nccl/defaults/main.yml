---
nccl_settings: "{{ rackwright_node.nccl }}"
