"""NVIDIA's network operator, which gives pods the compute fabric's RDMA devices."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="network-operator",
    namespace="nvidia-network-operator",
    applies=lambda cluster: cluster.rdma_pools(),
    chart=Chart("https://helm.ngc.nvidia.com/nvidia", "network-operator", "26.4.1"),
    # Either of these brings the cluster's one Node Feature Discovery.
    after=("gpu-operator", "amd-gpu-operator"),
    signature=Signature(
        r"(nvidia-)?network-operator-controller-manager|nvidia-network-operator",
        "nicclusterpolicies.mellanox.com",
        chart="network-operator",
    ),
    position=50,
)
