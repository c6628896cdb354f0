"""The node is a working member of its cluster, and a GPU workload could be placed on it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown
from rackwright.agent.vendor import Partitions, gpu_resources, node_vendors
from rackwright.core.labels import CORDONED_FOR, FENCED, SPARE, STANDS_IN

NODE = "kubectl"
"""The command whose output is the Node. An adopted cluster's API answers in its place."""
CERTIFICATE_DAYS = 30
OPEN_FILES = 1048576
_LIMITS = "cat /proc/1/limits /proc/$(systemctl show --value --property=MainPID containerd)/limits"
_REPLICAS = "nvidia.com/gpu.replicas"


def _units(state: NodeState) -> list[str]:
    member = state.kubernetes
    if member is None:
        return []
    more = {"keepalived": member.vip, "etcd-backup.timer": member.etcd_backups}
    return ["kubelet", *(unit for unit, wanted in more.items() if wanted)]


def _services(state: NodeState) -> Needs | None:
    commands = {name: words for unit in _units(state) for name, words in ask_about(unit).items()}
    return Needs(commands) if commands else None


def _own_object(state: NodeState) -> Needs | None:
    if state.adopted:  # one that has an address is reached over SSH, and not through an API
        return None if state.address else Needs()
    # The kubelet's credentials may read this node's object and no other's.
    options = ["--kubeconfig=/etc/kubernetes/kubelet.conf", "--request-timeout=10s"]
    command = ["kubectl", *options, "get", f"--raw=/api/v1/nodes/{state.name}"]
    return Needs({NODE: command}) if state.kubernetes else None


def _resources(state: NodeState) -> dict[str, int]:
    if state.adopted and state.gpus:
        return {gpu_resources()[state.gpus.vendor]: state.gpus.count}
    return state.kubernetes.resources if state.kubernetes else {}


def _control(state: NodeState) -> Needs | None:
    if not (state.kubernetes and state.kubernetes.control_plane):
        return None
    server = f"https://{state.address.partition('/')[0]}:6443"
    kubectl = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--request-timeout=10s"]
    return Needs({"readyz": [*kubectl, f"--server={server}", "get", "--raw=/readyz"]})


def _certificate(state: NodeState) -> Needs | None:
    expiry = ["openssl", "x509", "-noout", "-checkend", str(CERTIFICATE_DAYS * 86400)]
    command = [*expiry, "-in", "/etc/kubernetes/pki/apiserver.crt"]
    return Needs({"openssl": command}) if _control(state) else None


@check("runtime", lambda s: Needs(ask_about("containerd")) if s.runtime else None, "containerd")
def runtime(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """containerd runs."""
    yield from is_running("containerd", facts)


@check(
    "pod-limits",
    lambda s: Needs({"limits": ["sh", "-c", _LIMITS]}) if s.runtime else None,
    "containerd",
)
def pod_limits(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Pods inherit a limit of 1,048,576 open files from containerd.

    systemd can give no more than it has itself, which on some machines is less.
    """
    (_, most), (given, _) = re.findall(r"Max open files +(\d+) +(\d+)", facts.output("limits"))
    yield "open files in pods", min(OPEN_FILES, int(most)), int(given)


@check("kubernetes-services", _services, "kubeadm")
def services(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The kubelet runs, and on a control node keepalived and the backups' timer."""
    for unit in _units(state):
        yield from is_running(unit, facts)


@check("kubernetes-node", _own_object, "kubeadm", adopted=True)
def member(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The Node is Ready, with its version, labels and taints."""
    node = facts.json(NODE)
    conditions = {c["type"]: c["status"] for c in node["status"].get("conditions", ())}
    yield "Ready", "True", conditions.get("Ready")
    if wanted := state.kubernetes:
        version = node["status"]["nodeInfo"]["kubeletVersion"]
        yield "kubelet version", f"v{wanted.version}", version.partition("-")[0]
        for label, value in wanted.labels.items():
            yield f"label {label}", value, node["metadata"].get("labels", {}).get(label)
        taints = [
            f"{taint['key']}{'=' + taint['value'] if taint.get('value') else ''}:{taint['effect']}"
            for taint in node.get("spec", {}).get("taints", ())
        ]
        called_up = STANDS_IN in node["metadata"].get("annotations", {})
        for taint in wanted.taints:
            if not (called_up and taint.startswith(f"{SPARE}:")):
                yield "taint", taint, taint if taint in taints else None


@check("kubernetes-cordon", _own_object, "drain")
def cordon(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Bring-up has left no cordon.

    Someone else's cordon is their business.
    """
    annotations = facts.json(NODE)["metadata"].get("annotations", {})
    yield "cordon left by bring-up", None, annotations.get(CORDONED_FOR)


@check("kubernetes-fence", lambda s: None if s.health else _own_object(s), adopted=True)
def fence(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """No fence is left from when the spec had `health`, since no controller would lift it."""
    is_fenced = FENCED in facts.json(NODE)["metadata"].get("annotations", {})
    yield "fence", None, "one that 'rackwright repaired' lifts" if is_fenced else None


def _partitions(state: NodeState) -> Partitions | None:
    return node_vendors()[state.gpus.vendor].partitions if state.gpus else None


def _device_needs(state: NodeState) -> Needs | None:
    if not (_resources(state) and (node_needs := _own_object(state))):
        return None
    tool = partitions.needs if (partitions := _partitions(state)) else Needs()
    return replace(tool, commands={**node_needs.commands, **tool.commands})


@check("kubernetes-devices", _device_needs, adopted=True)
def devices(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The GPUs, or all of their partitions, and the RDMA devices are allocatable."""
    node, partitions = facts.json(NODE), _partitions(state)
    allocatable = node["status"].get("allocatable", {})
    for resource, count in _resources(state).items():
        actual = allocatable.get(resource, "0")
        is_gpu = partitions and re.fullmatch(partitions.resources, resource)
        if state.gpus and partitions and is_gpu and actual != str(count):
            offered = sum(
                int(n)
                for name, n in allocatable.items()
                if re.fullmatch(partitions.resources, name)
            )
            if offered:
                shares = count // state.gpus.count
                if state.adopted:  # its own device plugin may share each GPU
                    shares = int(node["metadata"].get("labels", {}).get(_REPLICAS, 0)) or 1
                expected = (state.gpus.count + partitions.extra_devices(facts)) * shares
                yield f"allocatable {resource}", str(expected), str(offered)
                continue
        yield f"allocatable {resource}", str(count), actual


@check("kubernetes-api", _control, "kubeadm")
def api(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """A control node's own API server is ready."""
    yield "this node's API server", "ok", facts.output("readyz").strip()


@check("kubernetes-certificates", _certificate, "kubeadm")
def certificates(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The API server's certificate has 30 days left."""
    output, enough = facts.output("openssl", statuses=(0, 1)), f"{CERTIFICATE_DAYS} days or more"
    if "expire" not in output:
        facts.output("openssl")
    verdicts = {"Certificate will not expire": enough, "Certificate will expire": "less"}
    yield "the API certificate's life", enough, verdicts.get(output.strip(), Unknown(output))
