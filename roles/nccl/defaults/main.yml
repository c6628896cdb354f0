---
nccl_settings: "{{ rackwright_node.nccl }}"
nccl_ucx_settings: "{{ rackwright_node.ucx }}"
nccl_hccl_settings: "{{ rackwright_node.hccl }}"
