"""A first spec from running nodes, and the nodes that differ from their peers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from netaddr import IPNetwork, cidr_merge

from rackwright.core.systems import SYSTEMS
from rackwright.operations.onboarding.discovered_nodes import DiscoveredNode, usual
from rackwright.operations.onboarding.from_hosts import to_yaml
from rackwright.operations.onboarding.subnets import existing_network
from rackwright.plan.vendors import vendors
from rackwright.spec import catalog

_HEAD = """\
# Written by `rackwright discover`. With `managed: false` the nodes are verified, and never changed.
# A node cannot tell its height, power or weight: those come from the server that it is `like`.
"""


@dataclass(frozen=True)
class Difference:
    node: str
    pool: str
    subject: str
    usual: str
    found: str


def pools_of(seen: Sequence[DiscoveredNode]) -> dict[str, list[DiscoveredNode]]:
    """Group the nodes into pools of like hardware, and return the pools by name.

    A node that has lost a GPU, or its driver, stays with the nodes that it should be like.
    """
    sizes = Counter((one.traits.get("GPU"), one.traits.get("GPUs", 0)) for one in seen)

    def kind(one: DiscoveredNode) -> tuple[object, ...]:
        model, count = one.traits.get("GPU"), one.traits.get("GPUs", 0)
        twins = (
            [o for o in seen if o.vendor and o.traits["product"] == one.traits["product"]]
            if "driver" in one.traits and not model
            else []
        )
        if twins:
            return usual(map(kind, twins))
        if model and (count & count - 1 or sizes[model, count] == 1):
            count = max(
                (n for own, n in sizes if own == model),
                key=lambda n: (not n & n - 1, sizes[model, n], n),
            )
        return one.is_control and not model, one.traits["product"], model, count

    groups: dict[tuple[object, ...], list[DiscoveredNode]] = defaultdict(list)
    for one in sorted(seen, key=lambda one: one.name):
        groups[kind(one)].append(one)
    pools, taken = {}, Counter[str]()
    for (is_control, _, model, _), members in sorted(
        groups.items(), key=lambda item: -len(item[1])
    ):
        name = "gpu" if model else "control" if is_control else "cpu"
        taken[name] += 1
        pools[name if taken[name] == 1 else f"{name}-{taken[name]}"] = members
    return pools


def differences(pools: Mapping[str, Sequence[DiscoveredNode]]) -> Iterator[Difference]:
    """Yield each trait in which a node differs from most of its pool.

    In a tie nobody is right, so every side is listed.
    """
    for pool, members in pools.items():
        for subject in dict.fromkeys(key for one in members for key in one.traits):
            counts = Counter(one.traits[subject] for one in members if subject in one.traits)
            for one in (one for one in members if subject in one.traits):
                own = one.traits[subject]
                other, count = next(
                    ((v, n) for v, n in counts.most_common() if v != own), (None, 0)
                )
                if count >= counts[own]:
                    yield Difference(
                        one.name, pool, subject, f"{other}, on {count} of {len(members)}", str(own)
                    )


def _common(members: Sequence[DiscoveredNode], trait: str) -> Any:
    values = [one.traits[trait] for one in members if one.traits.get(trait)]
    return usual(values) if values else None


def _server(
    pool: str, members: Sequence[DiscoveredNode], accelerators: dict[str, Any]
) -> dict[str, Any]:
    """Return a pool's catalogue entry, and add to `accelerators` any entry that it needs."""
    server: dict[str, Any] = {"like": "cpu-80"}
    if model := _common(members, "GPU"):
        server = _gpu_server(pool, model, members, accelerators)
        if compute := _compute_nics(members):
            server["compute"] = compute
    if (memory := _common(members, "memory")) and memory != "0 GiB":
        server["memory"] = memory
    return server | {
        "vcpus": _common(members, "vCPUs") or 1,
        "source": f"Discovered: {_common(members, 'product') or 'no product name'}.",
    }


def _gpu_server(
    pool: str, model: str, members: Sequence[DiscoveredNode], accelerators: dict[str, Any]
) -> dict[str, Any]:
    """Return the keys that say which accelerators a server has, and which server it is like."""
    known, answered = catalog.extended(), [one for one in members if one.vendor]
    vendor = vendors()[usual(str(one.vendor) for one in answered)]
    counts = Counter(one.traits["GPUs"] for one in answered)
    count = max(counts, key=lambda count: (counts[count], count))
    listed = next((id for id, own in known["accelerators"].items() if _is_model(own, model)), None)
    accelerator = listed or f"{pool}-accelerator"
    if not listed:
        accelerators[accelerator] = {
            "vendor": vendor.name,
            "names": [model],
            "memory": f"{_common(members, 'GPU MiB') or 1}MiB",
            "source": "Discovered.",
        }
    elif vendor.discovers_board and (board := _board(members, known["accelerators"][listed])):
        accelerator = f"{pool}-{listed}"
        accelerators[accelerator] = {"like": listed, **board}
    servers = {id: own for id, own in known["servers"].items() if own.get("accelerator")}
    like = min(
        servers,
        key=lambda id: (servers[id]["accelerator"] != listed, servers[id]["gpus"] != str(count)),
    )
    return {"like": like, "accelerator": accelerator, "gpus": count}


def _board(members: Sequence[DiscoveredNode], entry: Mapping[str, Any]) -> dict[str, int]:
    """Return the memory and NVLinks that the nodes report, unless the catalogue has the same.

    What no node reports stays as the catalogue has it.
    """
    reported = {}
    if mib := _common(members, "GPU MiB"):
        reported["memory_mib"] = mib
    if any("NVLinks" in one.traits for one in members):
        reported["nvlinks"] = _common(members, "NVLinks") or 0
    differs = any(str(value) != entry.get(key, "0") for key, value in reported.items())
    return reported if differs else {}


def _compute_nics(members: Sequence[DiscoveredNode]) -> dict[str, Any] | None:
    """Return the catalogue's form of the fastest RDMA ports that most of the nodes have."""
    ports = dict(usual(tuple(sorted(one.ports.items())) for one in members))
    if not ports:
        return None
    fastest = max(speed for speed, _ in ports.values())
    devices = sorted(
        (name for name, (speed, _) in ports.items() if speed == fastest),
        key=lambda name: (len(name), name),
    )
    return {
        "count": len(devices),
        "speed": f"{fastest}G",
        "devices": devices,
        "interfaces": [],
        "ipoib": [],
    }


def _is_model(entry: Mapping[str, Any], reported: str) -> bool:
    names = [entry["names"]] if isinstance(entry["names"], str) else entry["names"]
    return vendors()[entry["vendor"]].is_model(names, reported)


def _record(
    one: DiscoveredNode, shared: Counter[object], listed: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a node's record. A serial or MAC that several nodes report is a placeholder."""
    found = {
        "name": one.name,
        "address": one.address.partition("/")[0],
        "bmc": one.bmc and one.bmc.partition("/")[0],
        "macs": [mac for mac in one.macs if shared[mac] == 1],
        "serial": one.serial if shared[one.serial] == 1 else None,
    }
    return {key: value for key, value in found.items() if value} | {
        k: v for k, v in listed.items() if not found.get(k)
    }


def spec_of(
    cluster: str,
    pools: Mapping[str, Sequence[DiscoveredNode]],
    access: Mapping[str, str],
    listed: Mapping[str, Mapping[str, Any]],
) -> str:
    """Return the text of a spec for these pools.

    `listed` has, for each node's name, the fields of a host list that the node itself cannot tell.
    """
    seen = [one for members in pools.values() for one in members]
    shared = Counter[object](value for one in seen for value in (one.serial, *one.macs))
    accelerators: dict[str, Any] = {}
    servers = {
        f"{cluster}-{name}": _server(name, members, accelerators) for name, members in pools.items()
    }
    nodes = {
        name: [_record(one, shared, listed.get(one.name, {})) for one in members]
        for name, members in pools.items()
    }
    section = {
        "managed": False,
        "access": dict(access),
        "pools": {
            name: {"server": f"{cluster}-{name}", "nodes": own} for name, own in nodes.items()
        },
        "fabrics": _fabrics(seen, [node for own in nodes.values() for node in own]),
        "software": _software(seen),
    }
    spec = {
        "version": 1,
        "name": cluster,
        "catalog": {"accelerators": accelerators, "servers": servers},
        "clusters": {cluster: section},
    }
    return _HEAD + to_yaml(spec | {"addressing": {"exclude": _other_subnets(seen)}})


def _management_network(nodes: Sequence[DiscoveredNode]) -> dict[str, Any]:
    return existing_network([one.address for one in nodes], [one.gateway for one in nodes])


def _fabrics(nodes: Sequence[DiscoveredNode], records: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the networks that exist. Only a node itself gives its BMC's prefix length."""
    with_length = {one.name: one.bmc for one in nodes if one.bmc}
    bmcs = [with_length.get(own["name"], own["bmc"]) for own in records if "bmc" in own]
    return {
        "management": _management_network(nodes),
        "oob": existing_network(bmcs) if bmcs else "off",
    }


def _other_subnets(nodes: Sequence[DiscoveredNode]) -> list[str]:
    """Return the prefixes, outside the management network, in which the nodes have addresses."""
    management = IPNetwork(_management_network(nodes)["existing"]["prefix"])
    subnets = (IPNetwork(subnet) for one in nodes for subnet in one.subnets)
    return list(map(str, cidr_merge([own.cidr for own in subnets if own.ip not in management])))


def _software(nodes: Sequence[DiscoveredNode]) -> dict[str, Any]:
    """Return the `software` section. It pins only what the whole cluster has in common."""
    systems = {one.traits["os"] for one in nodes}
    software: dict[str, Any] = (
        {"os": systems.pop()} if len(systems) == 1 and systems <= SYSTEMS.keys() else {}
    )
    for name, vendor in vendors().items():
        by_model = defaultdict(list)
        for one in nodes:
            if one.vendor == name:
                by_model[one.traits["GPU"]].append(one)
        drivers = {_common(alike, "driver") for alike in by_model.values()}
        if len(drivers) == 1 and (driver := drivers.pop()):
            software |= vendor.discovered_software(str(driver))
    return software
