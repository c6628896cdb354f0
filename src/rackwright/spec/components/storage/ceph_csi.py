"""Ceph's CSI drivers, in Rook's namespace."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="ceph-csi",
    namespace="rook-ceph",
    applies=lambda cluster: cluster.csi_stores("ceph"),
    chart=Chart("https://ceph.github.io/ceph-csi-operator", "ceph-csi-drivers", "1.0.4"),
    after=("rook",),
    parent="storage",
    signature=Signature(r"rook-ceph\.(rbd|cephfs)\.csi\.ceph\.com-nodeplugin|csi-rbdplugin"),
    position=250,
)
