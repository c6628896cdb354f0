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


def pools_of(nodes: Sequence[DiscoveredNode]) -> dict[str, list[DiscoveredNode]]:
    """Group the nodes into pools of like hardware, and return the pools by name.

    A node that has lost a GPU, or its driver, stays with the nodes that it should be like.
    """
    sizes = Counter((node.traits.get("GPU"), node.traits.get("GPUs", 0)) for node in nodes)

    def kind(node: DiscoveredNode) -> tuple[object, ...]:
        model, count = node.traits.get("GPU"), node.traits.get("GPUs", 0)
        twins = (
            [o for o in nodes if o.vendor and o.traits["product"] == node.traits["product"]]
            if "driver" in node.traits and not model
            else []
        )
        if twins:
            return usual(map(kind, twins))
        if model and (count & count - 1 or sizes[model, count] == 1):
            count = max(
                (n for gpu, n in sizes if gpu == model),
                key=lambda n: (not n & n - 1, sizes[model, n], n),
            )
        return node.is_control and not model, node.traits["product"], model, count

    groups: dict[tuple[object, ...], list[DiscoveredNode]] = defaultdict(list)
    for node in sorted(nodes, key=lambda node: node.name):
        groups[kind(node)].append(node)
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
        for subject in dict.fromkeys(key for node in members for key in node.traits):
            counts = Counter(node.traits[subject] for node in members if subject in node.traits)
            for node in (node for node in members if subject in node.traits):
                value = node.traits[subject]
                other, count = next(
                    ((v, n) for v, n in counts.most_common() if v != value), (None, 0)
                )
                if count >= counts[value]:
                    yield Difference(
                        node.name,
                        pool,
                        subject,
                        f"{other}, on {count} of {len(members)}",
                        str(value),
                    )


def _common(members: Sequence[DiscoveredNode], trait: str) -> Any:
    values = [node.traits[trait] for node in members if node.traits.get(trait)]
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
    known, answered = catalog.extended(), [node for node in members if node.vendor]
    vendor = vendors()[usual(str(node.vendor) for node in answered)]
    counts = Counter(node.traits["GPUs"] for node in answered)
    count = max(counts, key=lambda count: (counts[count], count))
    listed = next(
        (id for id, entry in known["accelerators"].items() if _is_model(entry, model)), None
    )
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
    servers = {id: entry for id, entry in known["servers"].items() if entry.get("accelerator")}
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
    if any("NVLinks" in node.traits for node in members):
        reported["nvlinks"] = _common(members, "NVLinks") or 0
    differs = any(str(value) != entry.get(key, "0") for key, value in reported.items())
    return reported if differs else {}


def _compute_nics(members: Sequence[DiscoveredNode]) -> dict[str, Any] | None:
    """Return the catalogue's form of the fastest RDMA ports that most of the nodes have."""
    ports = dict(usual(tuple(sorted(node.ports.items())) for node in members))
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
    node: DiscoveredNode, shared: Counter[object], listed: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a node's record. A serial or MAC that several nodes report is a placeholder."""
    reported = {
        "name": node.name,
        "address": node.address.partition("/")[0],
        "bmc": node.bmc and node.bmc.partition("/")[0],
        "macs": [mac for mac in node.macs if shared[mac] == 1],
        "serial": node.serial if shared[node.serial] == 1 else None,
    }
    return {key: value for key, value in reported.items() if value} | {
        k: v for k, v in listed.items() if not reported.get(k)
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
    discovered = [member for members in pools.values() for member in members]
    shared = Counter[object](
        value for member in discovered for value in (member.serial, *member.macs)
    )
    accelerators: dict[str, Any] = {}
    servers = {
        f"{cluster}-{name}": _server(name, members, accelerators) for name, members in pools.items()
    }
    nodes = {
        name: [_record(member, shared, listed.get(member.name, {})) for member in members]
        for name, members in pools.items()
    }
    section = {
        "managed": False,
        "access": dict(access),
        "pools": {
            name: {"server": f"{cluster}-{name}", "nodes": records}
            for name, records in nodes.items()
        },
        "fabrics": _fabrics(discovered, [node for records in nodes.values() for node in records]),
        "software": _software(discovered),
    }
    spec = {
        "version": 1,
        "name": cluster,
        "catalog": {"accelerators": accelerators, "servers": servers},
        "clusters": {cluster: section},
    }
    return _HEAD + to_yaml(spec | {"addressing": {"exclude": _other_subnets(discovered)}})


def _management_network(nodes: Sequence[DiscoveredNode]) -> dict[str, Any]:
    return existing_network([node.address for node in nodes], [node.gateway for node in nodes])


def _fabrics(nodes: Sequence[DiscoveredNode], records: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the networks that exist. Only a node itself gives its BMC's prefix length."""
    with_length = {node.name: node.bmc for node in nodes if node.bmc}
    bmcs = [with_length.get(entry["name"], entry["bmc"]) for entry in records if "bmc" in entry]
    return {
        "management": _management_network(nodes),
        "oob": existing_network(bmcs) if bmcs else "off",
    }


def _other_subnets(nodes: Sequence[DiscoveredNode]) -> list[str]:
    """Return the prefixes, outside the management network, in which the nodes have addresses."""
    management = IPNetwork(_management_network(nodes)["existing"]["prefix"])
    subnets = (IPNetwork(subnet) for node in nodes for subnet in node.subnets)
    return list(map(str, cidr_merge([net.cidr for net in subnets if net.ip not in management])))


def _software(nodes: Sequence[DiscoveredNode]) -> dict[str, Any]:
    """Return the `software` section. It pins only what the whole cluster has in common."""
    systems = {node.traits["os"] for node in nodes}
    software: dict[str, Any] = (
        {"os": systems.pop()} if len(systems) == 1 and systems <= SYSTEMS.keys() else {}
    )
    for name, vendor in vendors().items():
        by_model = defaultdict(list)
        for node in nodes:
            if node.vendor == name:
                by_model[node.traits["GPU"]].append(node)
        drivers = {_common(alike, "driver") for alike in by_model.values()}
        if len(drivers) == 1 and (driver := drivers.pop()):
            software |= vendor.discovered_software(str(driver))
    return software
