"""Publishes the fabric's addressing: as stack outputs, and as a ConfigMap in each namespace.

It holds prefixes and per-pool settings. Each node's own addresses are on the node.
"""

import json
from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi_kubernetes.core import v1 as core

from rackwright.plan import ClusterPlan
from rackwright.plan.network.addresses import rail_series
from rackwright.plan.network.rails import mtu_of
from rackwright.plan.nodes.state import pool_states

from .metadata import metadata


class Fabric(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        plan: ClusterPlan,
        namespaces: Mapping[str, core.Namespace],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("rackwright:index:Fabric", name, None, opts)
        self.fabrics = {
            fabric: _describe(plan, fabric)
            for fabric in plan.spec.fabrics.rdma()
            if fabric in plan.networks
        }
        self.ranges = {use: list(prefixes) for use, prefixes in plan.ranges.items()}
        documents = {"fabrics": self.fabrics, "ranges": self.ranges, "pools": _pools(plan)}
        data = {f"{key}.json": json.dumps(value, indent=1) for key, value in documents.items()}
        for namespace_name, namespace in namespaces.items():
            core.ConfigMap(
                f"fabric-{namespace_name}",
                metadata=metadata("fabric", namespace),
                data=data,
                opts=pulumi.ResourceOptions(parent=self),
            )
        self.register_outputs({"fabrics": self.fabrics, "ranges": self.ranges})


def _describe(plan: ClusterPlan, name: str) -> dict[str, Any]:
    spec, network = plan.spec.fabrics.rdma()[name], plan.networks[name]

    def prefixes(series: str) -> list[str]:
        return list(network.series[series].prefixes) if series in network.series else []

    rails = [
        {"rail": rail, "plane": plane, "hosts": prefixes(key), "pods": prefixes(f"{key}.pods")}
        for plane in range(network.lock.planes)
        for rail in range(network.rails)
        for key in [rail_series(network.lock, rail, plane)]
    ]
    return {
        "type": spec.type,
        "tiers": len(network.tiers),
        "mtu": mtu_of(spec),
        "rails": rails,
        "traffic_class": spec.qos.traffic_class if spec.type == "roce" else 0,
        "isolated_pools": sorted(network.lock.partitions),
    }


def _pools(plan: ClusterPlan) -> dict[str, Any]:
    keys = ("fabric", "rail", "plane", "device", "interface")
    return {
        pool: {
            "rails": [{key: getattr(rail, key) for key in keys} for rail in state.rails],
            "nccl": state.nccl,
        }
        for pool, state in pool_states(plan).items()
        if state.rails or state.nccl
    }
