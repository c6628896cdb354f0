"""The plan as one JSON document. Keys are only ever added."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.plan.network.model import Cable, Network
from rackwright.plan.nodes.state import as_data
from rackwright.plan.platform.components import held_back
from rackwright.plan.platform.data_places import places_in_use
from rackwright.plan.racks.materials import cost, count_of
from rackwright.plan.racks.model import Rack
from rackwright.plan.racks.phases import Phase, phases
from rackwright.plan.racks.power import supply


def plan_document(plan: Plan, clusters: Iterable[ClusterPlan]) -> dict[str, Any]:
    """Return what `plan --json` prints for these clusters."""
    return {
        "name": plan.spec.fleet.name,
        "locked": plan.is_locked,
        "changes": changes_document(plan),
        "phases": list(map(_phase, phases(plan))),
        "clusters": {
            cluster.name: _cluster(cluster)
            | {"versions": list(map(asdict, plan.versions[cluster.name]))}
            for cluster in clusters
        },
    }


def changes_document(plan: Plan) -> list[dict[str, Any]]:
    """Return how the plan differs from the lock, as plain data."""
    return [asdict(changes) for changes in plan.changes]


def _cluster(cluster: ClusterPlan) -> dict[str, Any]:
    networks = cluster.networks.values()

    def placed(name: str) -> dict[str, Any]:
        return {
            "name": name,
            "rack": cluster.places[name].rack.name,
            "unit": cluster.places[name].unit,
        }

    return {
        "adopted": bool(cluster.spec.adopt),
        "pools": {
            name: {"server": p.server, "nodes": cluster.sizes[name]}
            for name, p in cluster.spec.pools.items()
        },
        "gpus": cluster.gpus,
        "it_watts": supply(cluster).it_watts,
        "facility_watts": round(supply(cluster).facility_watts),
        "nodes": list(map(_node, cluster.nodes)),
        "switches": [
            placed(s.name)
            | {"fabric": s.fabric, "tier": s.tier, "model": s.model, "rail": s.rail}
            | {"loopback": s.loopback, "asn": s.asn, "management": cluster.management_of(s)[0]}
            | ({"plane": s.plane} if cluster.networks[s.fabric].lock.planes > 1 else {})
            for s in cluster.switches
        ],
        "appliances": [placed(name) for network in networks for name in network.appliances],
        "cables": list(map(_cable, cluster.cables)),
        "border_links": [_cable(cable) for network in networks for cable in network.border_links],
        "racks": list(map(_rack, cluster.racks)),
        "networks": {network.name: _network(network) for network in networks},
        "ranges": cluster.ranges,
        "data": {name: place.model_dump() for name, place in places_in_use(cluster).items()},
        "held_back": held_back(cluster),
    }


def _phase(phase: Phase) -> dict[str, Any]:
    gpus, watts, bill = phase.adds
    counts = {kind: count_of(bill, kind) for kind in ("server", "switch", "cable", "rack")}
    adds = {"gpus": gpus, "it_watts": watts, "cost": cost(bill).total, "items": counts}
    return {"name": phase.name, "gpus": phase.reaches.gpus, "adds": adds}


def _node(node: Node) -> dict[str, Any]:
    """A node's index has the key `seat`, as in the lock."""
    return {"seat" if key == "index" else key: value for key, value in as_data(node).items()}


def _cable(cable: Cable) -> dict[str, Any]:
    fabric, rail, plane, speed, a, b = cable
    entry = {
        "fabric": fabric,
        "rail": rail,
        "gbps": speed,
        "a": {"device": a[0], "port": a[1], "address": a[2]},
        "b": {"device": b[0], "port": b[1], "address": b[2]},
    }
    if plane is not None:
        entry["plane"] = plane
    return entry


def _rack(rack: Rack) -> dict[str, Any]:
    now = rack.load(reserved=False)
    return {
        "name": rack.name,
        "row": rack.row,
        "units": rack.spec.units,
        "used_units": now.units,
        "watts": now.watts,
        "kilograms": round(now.kilograms, 1),
        "feed_needed_watts": rack.feed_needed,
        "cooling_needed": rack.cooling_needed,
    }


def _network(network: Network) -> dict[str, Any]:
    lock = network.lock
    return {
        "type": lock.type,
        "switch": lock.switch,
        "nos": network.hardware.nos,
        "tiers": len(network.tiers),
        "planes": lock.planes,
        "gbps": lock.speed,
        "uplink_gbps": lock.link_speed,
        "leaf_down": lock.leaf.down,
        "leaf_up": lock.leaf.up,
        "isolated_pools": lock.partitions,
    }
