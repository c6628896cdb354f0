"""Designs the in-band management and out-of-band networks."""

from collections.abc import Mapping
from math import ceil

from rackwright.core.errors import SpecError
from rackwright.plan.lock.model import Leaf, NetworkLock
from rackwright.plan.lock.runs import pack_numbers
from rackwright.plan.lock.slots import Demand, assign_slots
from rackwright.plan.network import trees
from rackwright.plan.network.hardware_limits import require_system
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Switch
from rackwright.spec.networks import ManagementNetwork

BMC_SPEED = 1
PEER_LINKS = 2
SMALL_FLOOR = 1500
"""Devices. With more, the end of one set and the start of the next can be beyond copper's reach."""


def design_access(
    name: str,
    cluster: Cluster,
    catalog: Catalog,
    seats: Mapping[str, int],
    locked: NetworkLock | None,
) -> NetworkLock:
    """Mistakes are keyed relative to the network's section of the spec."""
    spec = cluster.fabrics.access()[name]
    bond = isinstance(spec, ManagementNetwork) and spec.bond
    speeds = {BMC_SPEED}
    if name == "management":
        speeds = {catalog.servers[p.server].management.speed for p in cluster.pools.values()}
    model = spec.switch or (locked.switch if locked else _usual_switch(max(speeds), spec.nos))
    if model not in catalog.switches:
        raise SpecError(f"the lock's switch {model} has left the catalogue", "set 'switch'")
    switch, core_model = catalog.switches[model], spec.core_switch
    nos = spec.nos or switch.nos or "frr"
    if nos == "eos" and "core_switch" not in spec.model_fields_set:
        is_built = locked and locked.upper_switch == core_model
        core_model = core_model if is_built else _usual_switch(100, nos)
    core = catalog.switches[core_model]
    for key, chosen in (("switch", switch), ("core_switch", core)):
        if chosen.type != "ethernet":
            raise SpecError("this is not an Ethernet switch", "choose another", (key,))
    require_system(catalog, model, nos, locked, "nos")
    require_system(catalog, core_model, nos, locked, "core_switch")
    for speed in speeds:
        if not switch.runs_at(min(speed, switch.speed)):
            fitting = [n for n, s in catalog.switches.items() if s.nos and s.runs_at(speed)]
            message = f"{model} cannot run the {speed}G links that attach here"
            raise SpecError(message, f"use one of: {', '.join(fitting)}", ("switch",))
    if bond and (spec.nos or switch.nos) == "frr":
        raise SpecError("FRR alone cannot pair two switches", "set 'bond: false'", ("nos",))
    uplinks = switch.uplinks.speed if switch.uplinks else switch.speed
    link_speed = min(uplinks, core.speed)
    if not core.runs_at(link_speed) or core.uplinks or core.ports < 8:
        raise SpecError(
            f"{core_model} cannot aggregate {model}'s {link_speed}G uplinks",
            f"use a switch with 8 or more like ports that run at {link_speed}G",
            ("core_switch",),
        )

    leaf = _leaf(switch, PEER_LINKS if bond else 0)
    demands = {name: Demand(count, 2 if bond else 1) for name, count in seats.items()}
    slots = assign_slots(demands, leaf, bond, locked, share=sum(seats.values()) <= SMALL_FLOOR)
    tree = trees.access_tree(slots.leaves, core.ports)
    if locked and locked.tree.radix == tree.radix and slots.leaves <= locked.tree.leaves:
        tree = locked.tree
    if slots.leaves > tree.leaves:
        raise SpecError(
            f"{slots.leaves:,} access switches do not fit: three tiers of {core_model} "
            f"hold {tree.leaves:,}",
            "use a core switch with more ports, or split the cluster",
            ("core_switch",),
        )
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
        tree=tree,
        groups=pack_numbers(slots.groups),
        members=slots.members,
    )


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
