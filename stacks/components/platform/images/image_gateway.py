"""The fleet's pull-through caches, behind one VIP."""

from rackwright.plan.platform.components import LABEL, vip
from rackwright.plan.platform.images import (
    gateway_caches,
)

from ...certificates import tls_secret
from ...objects import Declarer, manifest
from ..network.metallb import at_vip
from .image_cache import declare_cache


def declare(declarer: Declarer) -> None:
    """Declare a cache for each origin, and one Service at the VIP with a port for each."""
    name = "image-gateway"
    if not (declarer.installs(name) and (caches := gateway_caches(declarer.plan))):
        return
    namespace = declarer.namespace(name)
    tls = tls_secret(declarer, name, namespace, [str(vip(declarer.plan, name))])
    for cache in caches:
        declare_cache(declarer, name, cache, tls)
    # A port that is given by name leads only to the pods that have it.
    ports = [{"name": (n := f"origin-{c.port}"), "port": c.port, "targetPort": n} for c in caches]
    spec = {"selector": {f"{LABEL}role": name}, "ports": ports}
    declarer.add(at_vip(declarer, manifest("v1", "Service", name, namespace, spec=spec), name))
