"""Facts about installed hardware that the lock records so that a later edit can be compared."""

from collections.abc import Iterator

from netaddr import IPNetwork

from rackwright.plan.lock.model import API_VIP, ClusterLock, Installed, NetworkLock
from rackwright.plan.lock.runs import unpack_numbers
from rackwright.plan.network.address_space import Series, dotted, prefix_length
from rackwright.plan.network.ports import server_nic
from rackwright.plan.network.switch_layout import SwitchLayout
from rackwright.plan.racks.rack_sets import UFM_APPLIANCE
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Server


def with_installed(
    lock: ClusterLock, spec: Cluster, catalog: Catalog, before: Installed | None = None
) -> ClusterLock:
    """Return the lock with these facts taken from the spec and the catalogue.

    An old lock can name a pool or a model that they no longer have. It is left out.
    """
    servers = {n: catalog.servers[pool.server] for n, pool in spec.pools.items() if n in lock.pools}
    heights = {pool: server.units for pool, server in servers.items()}
    ports: dict[str, dict[str, tuple[str, ...]]] = {}
    for name, network in lock.networks.items():
        heights |= _switch_heights(SwitchLayout(name, network), catalog)
        for pool in servers.keys() & network.members.keys() if name != "oob" else ():
            ports.setdefault(pool, {})[name] = tuple(_ports(name, network, pool, servers[pool]))
    possible = list(_api_addresses(lock, spec))
    kept = before.api_address if before and before.api_address in possible else None
    api_address = kept or next(iter(possible), None)
    installed = Installed(api_address=api_address, heights=heights, ports=ports)
    return lock.model_copy(update={"installed": installed})


def _switch_heights(layout: SwitchLayout, catalog: Catalog) -> dict[str, int]:
    heights = {layout.ufm_set: UFM_APPLIANCE.units} if layout.ufm_set in layout.slots else {}
    for level in range(len(layout.tiers)):
        if model := catalog.switches.get(layout.model_of(level)):
            heights[layout.set_of(level)] = model.units
    return heights


def _ports(name: str, network: NetworkLock, pool: str, server: Server) -> Iterator[str]:
    count, infiniband = network.members[pool].nics, network.type == "infiniband"
    if name == "management":
        yield from server.management.interfaces[:count]
        return
    for plane in range(network.planes):
        for rail in range(count):
            nic = server_nic(server.nics(name), name, infiniband, rail, plane)
            yield f"{nic.device if infiniband else nic.interface} {nic.pci or ''}".strip()


def _api_addresses(lock: ClusterLock, spec: Cluster) -> Iterator[str]:
    """Yield where the API's address may be. On a planned network, that is the last host of a
    control pool's subnet."""
    existing, network = lock.existing.get("management"), lock.networks.get("management")
    if existing and API_VIP in existing.members:
        subnet = IPNetwork(existing.prefix)
        yield f"{dotted(subnet.first + int(existing.members[API_VIP]))}/{subnet.prefixlen}"
    if network is None or spec.software.kubernetes.load_balancer:
        return
    hosts = Series(network.blocks["hosts"])
    for name, pool in spec.pools.items():
        if pool.role == "control-plane" and name in network.members:
            for slot in unpack_numbers(network.members[name].slots)[:1]:
                last = hosts.start(slot // network.leaf.slots) + hosts.size - 2
                yield f"{dotted(last)}/{prefix_length(hosts.size)}"
