"""JuiceFS's operator, which runs the Enterprise edition's cache group."""

from rackwright.spec.components import Chart, Component, Signature
from rackwright.spec.storage import CENTRAL

COMPONENT = Component(
    name="juicefs-operator",
    namespace="juicefs-operator",
    applies=lambda cluster: (
        cluster.spec.central
        and cluster.spec.central.cache_group
        and CENTRAL in cluster.csi_stores("juicefs")
    ),
    chart=Chart("https://juicedata.github.io/charts", "juicefs-operator", "0.9.1"),
    parent="storage",
    signature=Signature(r"juicefs-operator", "cachegroups.juicefs.io"),
    position=230,
)
