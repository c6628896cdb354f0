"""A network policy for each tenant, the agent that enforces it, and rules for others' policies."""

from rackwright.plan.platform.components import LABEL, namespace_of, prometheus_namespace
from rackwright.render.workloads.inference import PORT

from ...objects import Declarer, Manifest, app, from_field, manifest, rule


def declare(declarer: Declarer) -> None:
    """Declare each tenant's network policy, and the enforcer unless the site has its own."""
    if declarer.installs("network-policy"):
        _enforcer(declarer)
    for tenant in declarer.plan.spec.tenants:
        # Kept with the namespace, or removing a tenant would open what it leaves behind.
        declarer.prerequisites.append(declarer.add(_policy(declarer, tenant), keep=True))


def _namespace(name: str) -> Manifest:
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def from_monitoring(declarer: Declarer, port: int | None = None) -> list[Manifest]:
    """Return the ingress rules that let Prometheus in, for any policy over a scraped pod."""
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
    """Return a NetworkPolicy that keeps tenants from services that have no login."""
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


def _enforcer(declarer: Declarer) -> None:
    """Declare the agent that applies policies, since the routed pod network has none."""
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
