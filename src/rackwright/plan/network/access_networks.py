"""Designs the in-band management and out-of-band networks."""

from collections.abc import Iterable, Mapping
from math import ceil

from rackwright.core.errors import SpecError
from rackwright.plan.lock.model import Leaf, NetworkLock
from rackwright.plan.lock.runs import pack_numbers
from rackwright.plan.lock.slots import Demand, assign_slots
from rackwright.plan.network.hardware_limits import require_system
from rackwright.plan.network.topologies.clos import trees
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Switch
from rackwright.spec.networks import AccessNetwork, ManagementNetwork

BMC_SPEED = 1
PEER_LINKS = 2
SMALL_FLOOR = 1500
"""Devices. With more, the end of one set and the start of the next can be beyond copper's reach."""


def design_access(
    name: str,
    cluster: Cluster,
    catalog: Catalog,
    sizes: Mapping[str, int],
    locked: NetworkLock | None,
) -> NetworkLock:
    """Return a Clos that holds the sets in `sizes`.

    Errors are keyed relative to the network's section of the spec.
    """
    spec = cluster.fabrics.access()[name]
    bond = isinstance(spec, ManagementNetwork) and spec.bond
    speeds = {BMC_SPEED}
    if name == "management":
        speeds = {catalog.servers[p.server].management.speed for p in cluster.pools.values()}
    model, core_model = _choose_models(spec, catalog, max(speeds), locked)
    switch, core = catalog.switches[model], catalog.switches[core_model]
    _require_speeds(catalog, model, speeds)
    if bond and (spec.nos or switch.nos) == "frr":
        raise SpecError("FRR alone cannot pair two switches", "set 'bond: false'", ("nos",))
    link_speed = _uplink_speed(catalog, model, core_model)
    leaf = _leaf(switch, PEER_LINKS if bond else 0)
    demands = {members: Demand(size, 2 if bond else 1) for members, size in sizes.items()}
    slots = assign_slots(demands, leaf, bond, locked, share=sum(sizes.values()) <= SMALL_FLOOR)
    return NetworkLock(
        type="ethernet",
        switch=model,
        upper_switch=core_model,
        spread=bond,
        planes=1,
        speed=switch.speed,
        link_speed=link_speed,
        host_links="subnet",
        leaf=leaf,
        shape=_tree(slots.leaves, core_model, core.ports, locked).model_dump(mode="json"),
        groups=pack_numbers(slots.groups),
        members=slots.members,
    )


def _choose_models(
    spec: AccessNetwork, catalog: Catalog, speed: int, locked: NetworkLock | None
) -> tuple[str, str]:
    """Return the access switch and the core switch: the spec's, the lock's, or the usual ones."""
    model = spec.switch or (locked.switch if locked else _usual_switch(speed, spec.nos))
    if model not in catalog.switches:
        raise SpecError(f"the lock's switch {model} has left the catalogue", "set 'switch'")
    core_model = spec.core_switch
    nos = spec.nos or catalog.switches[model].nos or "frr"
    if nos == "eos" and "core_switch" not in spec.model_fields_set:
        is_built = locked and locked.upper_switch == core_model
        core_model = core_model if is_built else _usual_switch(100, nos)
    for key, chosen in (("switch", model), ("core_switch", core_model)):
        if catalog.switches[chosen].type != "ethernet":
            raise SpecError("this is not an Ethernet switch", "choose another", (key,))
    require_system(catalog, model, nos, locked, "nos")
    require_system(catalog, core_model, nos, locked, "core_switch")
    return model, core_model


def _require_speeds(catalog: Catalog, model: str, speeds: Iterable[int]) -> None:
    switch = catalog.switches[model]
    for speed in speeds:
        if not switch.runs_at(min(speed, switch.speed)):
            fitting = [n for n, s in catalog.switches.items() if s.nos and s.runs_at(speed)]
            message = f"{model} cannot run the {speed}G links that attach here"
            raise SpecError(message, f"use one of: {', '.join(fitting)}", ("switch",))


def _uplink_speed(catalog: Catalog, model: str, core_model: str) -> int:
    switch, core = catalog.switches[model], catalog.switches[core_model]
    speed = min(switch.uplinks.speed if switch.uplinks else switch.speed, core.speed)
    if not core.runs_at(speed) or core.uplinks or core.ports < 8:
        raise SpecError(
            f"{core_model} cannot aggregate {model}'s {speed}G uplinks",
            f"use a switch with 8 or more like ports that run at {speed}G",
            ("core_switch",),
        )
    return speed


def _tree(leaves: int, core_model: str, radix: int, locked: NetworkLock | None) -> trees.Tree:
    """Return the tree that is built if it still holds the leaves, or else a new one."""
    built = trees.Tree.model_validate(locked.shape) if locked else None
    if built and built.radix == radix and leaves <= built.leaves:
        return built
    tree = trees.access_tree(leaves, radix)
    if leaves > tree.leaves:
        raise SpecError(
            f"{leaves:,} access switches do not fit: three tiers of {core_model} "
            f"hold {tree.leaves:,}",
            "use a core switch with more ports, or split the cluster",
            ("core_switch",),
        )
    return tree


def _usual_switch(speed: int, nos: str | None) -> str:
    if nos == "eos":
        return "7260cx3-64" if speed >= 100 else "7050sx3-48yc8" if speed > 1 else "7010tx-48"
    return "sn4600c" if speed >= 100 else "sn3420" if speed > 1 else "sn2201"


def _leaf(switch: Switch, peers: int) -> Leaf:
    needed = trees.ACCESS_UPLINKS + peers
    down = switch.ports if switch.uplinks else switch.ports - max(needed, ceil(switch.ports / 4))
    if down < 1 or (switch.uplinks and switch.uplinks.ports < needed):
        raise SpecError(
            f"the switch has too few ports for nodes and {needed} links to other switches",
            "use a larger one",
            ("switch",),
        )
    return Leaf(
        down=down, host_split=1, stride=1, up=trees.ACCESS_UPLINKS, first_uplink=down, peers=peers
    )
