"""Keeps tenants apart: network policies, and what pod security leaves open."""

import pulumi

from rackwright.plan.platform.components import LABEL, namespace_of, prometheus_namespace
from rackwright.plan.platform.images import NODE_PORTS, SAVED_HOST
from rackwright.render.workloads.inference import PORT, SERVICE_PREFIX

from ..objects import Declarer, Manifest, app, from_field, manifest, rule
from .admission import requests, tenant_policy, validations
from .dev_guard import declare_dev_guard
from .pod_guard import declare_pod_guard

_VOLUMES = (
    "configMap",
    "secret",
    "emptyDir",
    "projected",
    "downwardAPI",
    "persistentVolumeClaim",
    "ephemeral",
)
_IS_ALLOWED = " || ".join(f"has(v.{kind})" for kind in _VOLUMES)
_CONTAINERS = "(object.spec.containers + object.spec.?initContainers.orValue([]))"
_GUARDS = {
    "pods": {
        # An inline NFS or CSI volume can name any folder of a shared file system.
        "a tenant's pod reaches storage through its claims": (
            f"object.spec.?volumes.orValue([]).all(v, {_IS_ALLOWED})"
        ),
        "the system's priority classes are not for tenants": (
            "!object.spec.?priorityClassName.orValue('').startsWith('system-')"
        ),
        # A node runs an image that it already has without asking the registry.
        "that image is another tenant's": (
            f"{_CONTAINERS}.all(c, !c.image.startsWith('{SAVED_HOST}/') || "
            f"c.image.startsWith('{SAVED_HOST}/' + request.namespace + '/'))"
        ),
    },
    "services": {
        "a tenant cannot claim an address": (
            "size(object.spec.?externalIPs.orValue([])) == 0 && "
            "!object.metadata.?annotations.orValue({}).exists(k, k.startsWith('metallb.') && "
            "k != 'metallb.io/ip-allocated-from-pool')"  # MetalLB's own note, which claims nothing
        ),
        # One that it already has can still be edited, and keeps its address.
        "a tenant's Service cannot be a LoadBalancer": (
            "object.spec.type != 'LoadBalancer' || "
            "(oldObject != null && oldObject.spec.type == 'LoadBalancer' && "
            "oldObject.spec.?loadBalancerIP == object.spec.?loadBalancerIP)"
        ),
        "the gateway leads only to a tenant's own pods": (
            "object.spec.type != 'ExternalName' || "
            f"!object.metadata.name.startsWith('{SERVICE_PREFIX}')"
        ),
    },
}


def declare_isolation(declarer: Declarer) -> list[pulumi.Resource]:
    if declarer.installs("network-policy"):
        _enforcer(declarer)
    tenants = declarer.plan.spec.tenants if declarer.has("network-policy") else ()
    # Kept with the namespace, or removing a tenant would open what it leaves behind.
    made: list[pulumi.Resource] = [declarer.add(_policy(declarer, t), keep=True) for t in tenants]
    if declarer.installs("tenant-guard"):
        ports = {} if declarer.plan.spec.adopt else _node_port_guard()
        for resource, guards in (_GUARDS | {"services": _GUARDS["services"] | ports}).items():
            made.append(guard(declarer, f"rackwright-tenant-{resource}", resource, guards))
        made += [*declare_pod_guard(declarer), *declare_dev_guard(declarer)]
    return made


def _node_port_guard() -> dict[str, str]:
    """An image cache that is added later needs its port. A Service keeps one that it has."""
    first, last = NODE_PORTS[0], NODE_PORTS[-1]
    new, old = (
        f"({service}.spec.?ports.orValue([]).map(p, p.?nodePort.orValue(0)) + "
        f"[{service}.spec.?healthCheckNodePort.orValue(0)])"
        for service in ("object", "oldObject")
    )
    return {
        f"the node ports from {first} to {last} are the platform's": (
            f"{new}.all(n, n < {first} || n > {last} || (oldObject != null && n in {old}))"
        )
    }


def _namespace(name: str) -> Manifest:
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def from_monitoring(declarer: Declarer, port: int | None = None) -> list[Manifest]:
    """The ingress rules that let Prometheus in. Every policy over a scraped pod needs them."""
    source = {"from": [_namespace(prometheus_namespace(declarer.plan))]}
    ports = {"ports": [{"port": port}]} if port else {}
    return [source | ports] if declarer.has("monitoring") else []


def _policy(declarer: Declarer, tenant: str) -> Manifest:
    ingress: list[Manifest] = [{"from": [{"podSelector": {}}]}]
    if declarer.has("gateway"):
        pods = {"podSelector": {"matchLabels": app("gateway")}}
        gateway = _namespace(namespace_of(declarer.plan, "gateway")) | pods
        ingress.append({"from": [gateway], "ports": [{"port": PORT}]})
    ingress += from_monitoring(declarer)
    spec = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": ingress}
    return manifest("networking.k8s.io/v1", "NetworkPolicy", "tenant", tenant, spec=spec)


def closed_to_tenants(namespace: str, *names: str) -> Manifest:
    """For services that have no login of their own."""
    chosen = {"key": "app.kubernetes.io/name", "operator": "In", "values": list(names)}
    others = {"matchExpressions": [{"key": f"{LABEL}tenant", "operator": "DoesNotExist"}]}
    spec = {
        "podSelector": {"matchExpressions": [chosen]},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [{"namespaceSelector": others}]}],
    }
    return manifest(
        "networking.k8s.io/v1", "NetworkPolicy", f"{names[0]}-closed", namespace, spec=spec
    )


def guard(
    declarer: Declarer,
    name: str,
    resource: str,
    guards: dict[str, str],
    operations: tuple[str, ...] = ("CREATE", "UPDATE"),
) -> pulumi.Resource:
    """`guards` has the tests that a tenant's request must pass, by what it is told otherwise."""
    # An object from before the guard may still be updated, so that its finalizers can go.
    unchanged = "oldObject != null && has(oldObject.metadata.deletionTimestamp)"
    tests = {message: f"({unchanged}) || ({test})" for message, test in guards.items()}
    matched = [requests("", resource, operations)]
    return tenant_policy(declarer, name, matched, {"validations": validations(tests)})


def _enforcer(declarer: Declarer) -> None:
    """The routed pod network has no agent of its own to apply policies."""
    name = "network-policy"
    rules = [
        rule("", "pods namespaces", "list watch"),
        rule("networking.k8s.io", "networkpolicies", "list watch"),
    ]
    container = {
        "name": "enforcer",
        "image": declarer.tool(name),
        # By default it lets everything in while it is dead, or while a flood fills its queue.
        "args": [
            "/bin/netpol",
            "--hostname-override=$(NODE)",
            "--disable-nri",
            "--fail-open=false",
        ],
        "env": [from_field("NODE", "spec.nodeName")],
        "resources": {"requests": {"cpu": "100m", "memory": "100M"}},
        "securityContext": {"privileged": True},
    }
    pod = {
        "hostNetwork": True,
        "serviceAccountName": name,
        "priorityClassName": "system-node-critical",
        "containers": [container],
    }
    account = declarer.account(name, declarer.namespace(name), rules)
    declarer.pods(name, "DaemonSet", name, pod, account)
