"""The subnet manager's files, one folder for each InfiniBand subnet."""

from collections.abc import Iterator
from typing import NamedTuple

from rackwright.plan import ClusterPlan
from rackwright.plan.cabling.identify import identify
from rackwright.plan.network.model import Network
from rackwright.plan.network.rails import mtu_of
from rackwright.render.inputs import File, Inputs
from rackwright.render.jinja import fill

SHARED_KEY = 0x0100
"""The partition key of the pools that are not isolated. An isolated pool adds its number to it."""


class Partition(NamedTuple):
    name: str
    key: int
    guids: list[int]


def files(inputs: Inputs) -> Iterator[File]:
    """Yield OpenSM's files for each subnet, with the GUIDs that the discoveries have found."""
    sweeps = [identify(inputs.cluster, one) for one in inputs.discoveries if one.infiniband]
    ends = {end for one in sweeps for link in one.links for end in (link.a, link.b) if end.planned}
    guids = {(end.device, end.port): end.guid for end in ends if end.guid}
    for network in inputs.cluster.networks.values():
        for (_, plane), folder in network.subnets.items():
            for name, text in _subnet(inputs, network, plane, guids):
                yield f"opensm/{folder}/{name}", text


def installed_files(inputs: Inputs, fabric: str) -> dict[str, str]:
    """Return a fabric's files by their paths on a node, which may manage several subnets."""
    by_path = {}
    for path, text in files(inputs):
        folder = path.split("/")[1]
        if folder.partition("-")[0] == fabric:
            by_path[f"/etc/{path}"] = str(text).replace("/etc/opensm", f"/etc/opensm/{folder}")
    return by_path


def _subnet(
    inputs: Inputs, network: Network, plane: int, guids: dict[tuple[str, str], int]
) -> Iterator[tuple[str, str]]:
    spec = inputs.cluster.spec.fabrics.rdma()[network.name]
    by_device = {device: guid for (device, _), guid in guids.items()}
    switches = [s for s in network.switches if s.plane == plane and s.name in by_device]
    roots = [by_device[s.name] for s in switches if network.graph.is_root(s.level, s.index)]
    members: dict[str, list[int]] = {pool: [] for pool in network.attached}
    names = {by_device[switch.name]: switch.name for switch in switches}
    for pool, _, node in network.installed():
        for port in network.attached[pool].ports[plane]:
            if guid := guids.get((node, port)):
                members[pool].append(guid)
                names[guid] = f"{node} {port}"
    yield "opensm.conf", _configuration(inputs.cluster, network, discovered=bool(roots))
    partitions = _partitions(network.lock.partitions, members)
    code = 4 if mtu_of(spec) <= 2044 else 5  # 2048 or 4096 bytes
    yield (
        "partitions.conf",
        fill("opensm/partitions.conf.j2", partitions=partitions, ipoib=spec.ipoib, mtu_code=code),
    )
    if roots:
        yield "root-guids", "".join(f"0x{guid:016x}\n" for guid in roots)
        yield "node-name-map", "".join(f'0x{guid:016x} "{name}"\n' for guid, name in names.items())


def _configuration(cluster: ClusterPlan, network: Network, *, discovered: bool) -> str:
    spec = cluster.spec.fabrics.rdma()[network.name]
    # Nodes get NVIDIA's OpenSM with DOCA, and otherwise the distribution's, which is static.
    static = bool(spec.subnet_managers) and cluster.spec.software.rdma.stack != "doca"
    return fill(
        "opensm/opensm.conf.j2",
        routing=network.graph.subnet_routing(adaptive=spec.adaptive_routing and not static),
        has_switch_links=network.has_switch_links,
        sharp=spec.sharp,
        discovered=discovered,
    )


def _partitions(isolated: dict[str, int], members: dict[str, list[int]]) -> list[Partition]:
    """Return a partition for each isolated pool, after one that the other pools share."""
    partitions = [Partition(f"pool-{p}", SHARED_KEY + n, members[p]) for p, n in isolated.items()]
    if isolated and (shared := members.keys() - isolated.keys()):
        ports = [guid for pool in members if pool in shared for guid in members[pool]]
        partitions.insert(0, Partition("shared", SHARED_KEY, ports))
    return partitions
