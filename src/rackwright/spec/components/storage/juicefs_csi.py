"""JuiceFS's CSI driver, for adopted clusters and for the Enterprise edition."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="juicefs-csi",
    namespace="juicefs-system",
    applies=lambda cluster: cluster.csi_stores("juicefs"),
    chart=Chart("https://juicedata.github.io/charts", "juicefs-csi-driver", "0.32.4"),
    parent="storage",
    signature=Signature(r"juicefs-csi-(driver|node)"),
    position=220,
)
