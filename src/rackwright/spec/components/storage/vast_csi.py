"""VAST's CSI driver."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="vast-csi",
    namespace="vast-csi",
    applies=lambda cluster: cluster.csi_stores("vast"),
    chart=Chart("https://vast-data.github.io/vast-csi", "vastcsi", "2.5.0"),
    parent="storage",
    signature=Signature(r"csi-vast-(node|controller)"),
    position=290,
)
