"""The node is a working member of its cluster, and a GPU workload could be placed on it."""

from collections.abc import Iterator

from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.services import ask_about, is_running
from rackwright.plan.node_state import NodeState


def _services(state: NodeState) -> Needs | None:
    return Needs(ask_about("containerd") | ask_about("kubelet")) if state.kubernetes else None


def _own_object(state: NodeState) -> Needs | None:
    # The kubelet's credentials may read this node's object and no other's.
    options = ["--kubeconfig=/etc/kubernetes/kubelet.conf", "--request-timeout=10s"]
    command = ["kubectl", *options, "get", f"--raw=/api/v1/nodes/{state.name}"]
    return Needs({"kubectl": command}) if state.kubernetes else None


def _offers(state: NodeState) -> Needs | None:
    return _own_object(state) if state.kubernetes and state.kubernetes.resources else None


@check("runtime", _services)
def runtime(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    yield from is_running("containerd", facts)
    yield from is_running("kubelet", facts)


@check("kubernetes-node", _own_object)
def member(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    assert state.kubernetes
    node = facts.json("kubectl")
    conditions = {c["type"]: c["status"] for c in node["status"].get("conditions", ())}
    yield "Ready", "True", conditions.get("Ready")
    version = node["status"]["nodeInfo"]["kubeletVersion"]
    yield "kubelet version", f"v{state.kubernetes.version}", version.partition("-")[0]
    for label, value in state.kubernetes.labels.items():
        yield f"label {label}", value, node["metadata"].get("labels", {}).get(label)


@check("kubernetes-devices", _offers)
def devices(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    assert state.kubernetes
    allocatable = facts.json("kubectl")["status"].get("allocatable", {})
    for resource, count in state.kubernetes.resources.items():
        yield f"allocatable {resource}", str(count), allocatable.get(resource, "0")
