"""WEKA's CSI driver."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="weka-csi",
    namespace="csi-wekafs",
    applies=lambda cluster: cluster.csi_stores("weka"),
    chart=Chart("https://weka.github.io/csi-wekafs", "csi-wekafsplugin", "2.8.8"),
    parent="storage",
    signature=Signature(r"csi-wekafs"),
    position=280,
)
