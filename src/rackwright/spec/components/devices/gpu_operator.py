"""NVIDIA's GPU operator: metrics and node labels, and in an adopted cluster the driver too."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="gpu-operator",
    namespace="gpu-operator",
    applies=lambda cluster: cluster.pools_of("nvidia"),
    chart=Chart("https://helm.ngc.nvidia.com/nvidia", "gpu-operator", "v26.7.0"),
    after=("monitoring",),
    signature=Signature(
        r"gpu-operator|nvidia-(gpu-)?device-plugin.*",
        "clusterpolicies.nvidia.com",
        r"nvidia\.com/(gpu|mig-).*",
    ),
    position=10,
)
