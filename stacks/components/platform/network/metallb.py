"""MetalLB, and Services at the plan's VIPs."""

from rackwright.plan.platform.components import service_placement, vip, vip_ranges

from ...objects import Declarer, Manifest, manifest, with_metadata

_API = "metallb.io/v1beta1"


def declare(declarer: Declarer) -> None:
    """Declare MetalLB's release, and the address pools that it announces on layer 2."""
    place = service_placement(declarer.plan)
    values = {
        "frrk8s": {"enabled": False},
        # Its webhook may be late: one dead speaker would fail a wait for the release.
        "crds": {"validationFailurePolicy": "Ignore"},
        "controller": place,
        "speaker": place | {"ignoreExcludeLB": True},  # kubeadm excludes the control nodes
    }
    release, namespace = declarer.release("metallb", values), declarer.namespace("metallb")
    pools = dict(zip(("rackwright", "rackwright-site"), vip_ranges(declarer.plan), strict=True))
    for name, span in pools.items():
        spec = {"addresses": [span], "autoAssign": name != "rackwright"}
        declarer.add(manifest(_API, "IPAddressPool", name, namespace, spec=spec), release)
    announced = {"ipAddressPools": list(pools)}
    declarer.add(
        manifest(_API, "L2Advertisement", "rackwright", namespace, spec=announced), release
    )


def at_vip(declarer: Declarer, service: Manifest, use: str) -> Manifest:
    """Return the Service with the VIP that the plan has for `use`.

    Without MetalLB the address is claimed directly, which is enough where it is routed.
    """
    address = vip(declarer.plan, use)
    if address is None:
        return service
    if not declarer.has("metallb"):
        return service | {"spec": service["spec"] | {"externalIPs": [address]}}
    balanced = service["spec"] | {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False}
    return with_metadata(
        service | {"spec": balanced}, annotations={"metallb.io/loadBalancerIPs": address}
    )
