"""Admission policies that close what pod security leaves open to tenants."""

from rackwright.plan.platform.images import NODE_PORTS, SAVED_HOST
from rackwright.render.workloads.inference import SERVICE_PREFIX

from ...objects import Declarer
from ..admission import guard
from .dev_guard import declare_dev_guard
from .pod_guard import declare_pod_guard
from .replacement import guard_forced_deletion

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


def declare(declarer: Declarer) -> None:
    """Declare the policies on tenants' pods, Services, dev machines and forced deletions."""
    if not declarer.installs("tenant-guard"):
        return
    ports = {} if declarer.plan.spec.adopt else _node_port_guard()
    for resource, tests in (_GUARDS | {"services": _GUARDS["services"] | ports}).items():
        policy = guard(declarer, f"rackwright-tenant-{resource}", resource, tests)
        declarer.prerequisites.append(policy)
    declarer.prerequisites += [*declare_pod_guard(declarer), *declare_dev_guard(declarer)]
    guard_forced_deletion(declarer)


def _node_port_guard() -> dict[str, str]:
    """Return the test that keeps tenants off the platform's node ports.

    An image cache that is added later needs its port. A Service keeps one that it has.
    """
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
