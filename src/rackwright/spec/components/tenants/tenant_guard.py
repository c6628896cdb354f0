"""Admission policies that close what pod security leaves open to tenants."""

from rackwright.spec.components import SYSTEM_NAMESPACE, Component

COMPONENT = Component(
    name="tenant-guard",
    namespace=SYSTEM_NAMESPACE,
    applies=lambda cluster: cluster.spec.tenants,
    position=70,
)
