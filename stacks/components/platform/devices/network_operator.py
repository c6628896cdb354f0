"""The compute fabric in pods: its RDMA devices and, on RoCE, an interface on each rail."""

import json

from rackwright.plan.nodes.devices import RDMA_PODS, RDMA_RESOURCE
from rackwright.plan.nodes.pod_rdma import plugin_selectors
from rackwright.plan.nodes.state import pool_states
from rackwright.plan.platform.components import (
    SYSTEM_NAMESPACE,
    chart_of,
    from_catalogue,
    rdma_pools,
)

from ...objects import EVERYWHERE, After, Declarer, Manifest, manifest
from .catalogue import label_nics, subscribe
from .discovery import DISCOVERY_VALUES


def declare(declarer: Declarer) -> None:
    """Declare the network operator, its NicClusterPolicy, and a network for each RoCE rail."""
    plan = declarer.plan
    states = [state for pool, state in pool_states(plan).items() if pool in rdma_pools(plan)]
    nics = {rail.interface for state in states for rail in state.rails if rail.fabric == "compute"}
    rails = {rail.name for state in states if state.runtime for rail in state.runtime.pod_rails}
    discovery = ("gpu-operator", "amd-gpu-operator")  # a cluster can have only one
    values = {
        "nfd": {"enabled": not any(map(declarer.has, discovery))},
        "node-feature-discovery": DISCOVERY_VALUES,
    }
    operator: After
    if from_catalogue(plan, "network-operator"):
        operator = subscribe(declarer, "network-operator")
        label_nics(declarer)
    else:
        operator = declarer.release("network-operator", values)
    # By name: a selector by vendor would take in the storage and management NICs too.
    selectors = plugin_selectors(plan) if plan.spec.adopt else {"ifNames": sorted(nics)}
    # There is only one policy, and a site that runs the operator has its own.
    if operator and all(selectors.values()):
        version = chart_of(plan, "network-operator").version
        declarer.add(_policy(selectors, version, multus=bool(rails)), operator)
    for name in sorted(rails):
        # With no configuration here, Multus reads the node's own, which has the node's addresses.
        wanted = manifest(
            "k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", name, SYSTEM_NAMESPACE
        )
        declarer.add(wanted, operator)


def _policy(selectors: dict[str, list[str]], version: str, *, multus: bool) -> Manifest:
    def image(name: str) -> Manifest:
        tag = f"network-operator-v{version.removeprefix('v')}"
        return {"repository": "nvcr.io/nvidia/mellanox", "image": name, "version": tag}

    name = RDMA_RESOURCE.removeprefix("rdma/")
    resource = {"resourceName": name, "rdmaHcaMax": RDMA_PODS, "selectors": selectors}
    config = {"config": json.dumps({"configList": [resource]})}
    spec: Manifest = {
        "rdmaSharedDevicePlugin": image("k8s-rdma-shared-dev-plugin") | config,
        "tolerations": EVERYWHERE,
    }
    if multus:
        spec["secondaryNetwork"] = {"multus": image("multus-cni")}
    return manifest("mellanox.com/v1alpha1", "NicClusterPolicy", "nic-cluster-policy", spec=spec)
