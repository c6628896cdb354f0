---
rdma_shapes_ports: "{{ rdma_rails | selectattr('pci') | list | length + rdma_rails | map(attribute='vfs') | sum > 0 }}"
