"""HPE's CSI driver for Lustre."""

from rackwright.spec.components import Component, Signature

COMPONENT = Component(
    name="lustre-csi",
    namespace="lustre-csi-system",
    applies=lambda cluster: cluster.csi_stores("lustre"),
    images={
        "lustre-csi": "ghcr.io/hewlettpackard/lustre-csi-driver:0.1.11",
        "csi-registrar": "registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.12.0",
    },
    parent="storage",
    signature=Signature(r"lustre-csi-(driver|node)"),
    position=260,
)
