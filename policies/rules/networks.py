"""The training fabric, and the networks that must work when it does not."""

from collections.abc import Iterator

from rackwright.design_rules import rule
from rackwright.document import units
from rackwright.plan import ClusterPlan


@rule(
    "fabric-oversubscribed",
    "warning",
    reason="Collectives use every link at once, so the narrowest tier sets the pace of a job.",
    fix="Remove 'oversubscription', or keep each job under one set of leaves or spines.",
    threshold="1:1",
    unit=lambda text: float(units.ratio(text)),
)
def oversubscribed(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """A tier of the compute fabric is oversubscribed beyond this."""
    network = cluster.networks.get("compute")
    for tier, ratio in (
        zip(network.tiers, network.oversubscription, strict=False) if network else ()
    ):
        if float(ratio) > most:
            yield f"the compute fabric's {tier} tier is oversubscribed {float(ratio):.3g}:1"


@rule(
    "fabric-speed",
    "warning",
    reason="On slow NICs, GPUs wait for gradients for much of each step.",
    fix="Use NICs and switches of 200G or more.",
    threshold="200G",
    unit=units.speed,
)
def speed(cluster: ClusterPlan, least: float) -> Iterator[str]:
    """A pool's NICs, with their planes together, are slower than this."""
    network = cluster.networks.get("compute")
    for pool, attached in network.attached.items() if network else ():
        if network and (nic := attached.speed * network.lock.planes) < least:
            yield f"pool {pool} trains over {nic}G a NIC, under {least:g}G"


@rule(
    "management-shared",
    "warning",
    reason="A pause storm or a bad push on that fabric would also cut off SSH and Kubernetes.",
    fix="Give management switches of its own.",
    threshold="0",
)
def management_shared(cluster: ClusterPlan, tolerated_nodes: float) -> Iterator[str]:
    """Management is `carried_by: compute`, with more nodes than this."""
    existing = cluster.spec.fabrics.management.existing
    if existing and existing.carried_by == "compute" and len(cluster.nodes) > tolerated_nodes:
        yield "the management network runs over the compute fabric"


@rule(
    "no-out-of-band",
    "warning",
    reason="Without it, a hung node or a misconfigured switch needs someone in the hall.",
    fix="Remove 'oob: false', or describe the site's own under 'existing'.",
    threshold="0",
)
def out_of_band(cluster: ClusterPlan, tolerated_nodes: float) -> Iterator[str]:
    """There is no out-of-band network, with more nodes than this."""
    if cluster.spec.fabrics.oob is None and len(cluster.nodes) > tolerated_nodes:
        yield "there is no out-of-band network"


@rule(
    "hardware-unsupported",
    "error",
    reason="The switches would refuse their configuration, or half of the links would not exist.",
    fix="Correct the spec, or set the switch's 'systems' or the NICs' 'ports' under 'catalog'.",
    threshold="0",
)
def hardware_unsupported(cluster: ClusterPlan, tolerated_nodes: float) -> Iterator[str]:
    """A locked network of more nodes than this has a system or a plane that its hardware lacks."""
    for name, network in cluster.networks.items() if len(cluster.nodes) > tolerated_nodes else ():
        lock, nos = network.lock, network.hardware.nos
        for model in sorted({switch.model for switch in network.switches}):
            if lock.type != "infiniband" and not cluster.catalog.switches[model].can_run(nos):
                yield f"the {name} network's {model} cannot run {nos}"
        for pool in network.attached if lock.planes > 1 else ():
            if (nics := cluster.server(pool).nics(name)) and nics.has_one_port:
                yield f"pool {pool}'s {name} NICs have one port each, and the fabric has two planes"


@rule(
    "sonic-image",
    "warning",
    reason="SONiC's community builds lack it. A push refuses a switch without iccpd or buffers.",
    fix="Install an image that has it. Or set 'bond: false', or choose another switch or 'nos'.",
    threshold="0",
)
def sonic_image(cluster: ClusterPlan, tolerated_nodes: float) -> Iterator[str]:
    """A SONiC network of more nodes than this needs what community builds lack."""
    for name, network in cluster.networks.items() if len(cluster.nodes) > tolerated_nodes else ():
        lock, platform = network.lock, network.hardware.access.sonic
        if network.hardware.nos != "sonic":
            continue
        if lock.type == "ethernet" and lock.spread:
            yield f"the {name} network's bonds need a SONiC image with iccpd"
        if name == "management" and cluster.boot_server and network.has_switch_links:
            yield "network boot needs a SONiC image whose DHCP relay hears unnumbered links"
        if lock.type == "roce" and not (platform and platform.packet_buffer):
            yield f"lossless RoCE on the {name} fabric needs buffer tables for the {lock.switch}"
