---
rdma_packages: [rdma-core, ibverbs-providers, ibverbs-utils, infiniband-diags]
rdma_ipoib: "{{ rackwright_node.rails | selectattr('type', 'eq', 'infiniband') | selectattr('address') | list | length > 0 }}"
rdma_qos: "{{ rackwright_node.qos }}"
