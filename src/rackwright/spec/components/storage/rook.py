"""Rook, the operator that runs Ceph."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="rook",
    namespace="rook-ceph",
    applies=lambda cluster: cluster.csi_stores("ceph"),
    chart=Chart("https://charts.rook.io/release", "rook-ceph", "v1.20.6"),
    images={"ceph": "quay.io/ceph/ceph:v20.2.4"},
    parent="storage",
    signature=Signature(r"rook-ceph-operator", "cephclusters.ceph.rook.io"),
    position=240,
)
