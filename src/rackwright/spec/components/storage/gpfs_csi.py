"""The settings of IBM Storage Scale's CSI driver, whose operator the site installs."""

from rackwright.spec.components import Component

COMPONENT = Component(
    name="gpfs-csi",
    namespace="ibm-spectrum-scale-csi-driver",
    applies=lambda cluster: cluster.csi_stores("gpfs"),
    parent="storage",
    position=270,
)
