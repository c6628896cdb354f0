"""A cluster's lock, expanded: each device's name, rack position, ports and addresses.

The spec gives only names and speeds here. That is what lets an old lock be expanded beside a new
one, and compared.
"""

from collections.abc import Iterator
from functools import cached_property

from netaddr import IPNetwork

from rackwright.plan.cabling.cages import Sockets, network_sockets, server_labels
from rackwright.plan.lock.model import ClusterLock, NetworkLock
from rackwright.plan.lock.runs import unpack_names, unpack_numbers, unpack_places
from rackwright.plan.network.access_networks import BMC_SPEED
from rackwright.plan.network.address_space import Series, dotted
from rackwright.plan.network.model import Attached, Hardware, Network
from rackwright.plan.network.ports import server_nic
from rackwright.plan.network.rdma_fabrics import host_speed
from rackwright.plan.network.switch_layout import UFM
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog

NETWORK_ORDER = ("compute", "storage", "management", "oob")
"""The out-of-band network comes last because the others' switches attach to it."""


class Wiring:
    def __init__(self, name: str, lock: ClusterLock, spec: Cluster, catalog: Catalog) -> None:
        self.name, self.lock, self._spec, self._catalog = name, lock, spec, catalog
        self.retired = frozenset(
            node.name for p in spec.pools.values() for node in p.nodes if node.state == "retired"
        )
        self.sets = {pool: unpack_names(pool_lock.seats) for pool, pool_lock in lock.pools.items()}
        self.networks: dict[str, Network] = {}
        for network_name in NETWORK_ORDER:
            if network_name in lock.networks:
                self._add(network_name, lock.networks[network_name])
        self.series = {series: Series(blocks) for series, blocks in lock.blocks.items()}
        self._existing = {
            network: (
                IPNetwork(record.prefix),
                {members: unpack_numbers(runs) for members, runs in record.members.items()},
            )
            for network, record in lock.existing.items()
        }

    def _add(self, name: str, lock: NetworkLock) -> None:
        attached = {
            members: self._attached(name, lock, members)
            for members in lock.members
            if members != f"{name}.{UFM}"
        }
        network = Network(self.name, name, lock, self._hardware(name, lock), attached, self.retired)
        self.networks[name] = network
        self.sets |= {members: [None] * count for members, count in network.set_sizes().items()}
        for switch in network.switches:
            self.sets[network.set_of(switch.level)][switch.set_index] = switch.name
        if network.appliances:
            self.sets[network.ufm_set] = list(network.appliances)

    def _hardware(self, name: str, lock: NetworkLock) -> Hardware:
        switches, fabrics = self._catalog.switches, self._spec.fabrics
        spec = fabrics.rdma().get(name) or fabrics.access().get(name)
        # An old lock can name a model that the spec's catalogue has since dropped.
        fallback = switches[spec.switch if spec and spec.switch else "sn4600c"]
        access = switches.get(lock.switch, fallback)
        nos = (spec.nos if spec else None) or access.nos or "frr"
        nos = "infiniband" if lock.type == "infiniband" else nos
        upper = switches.get(lock.upper_switch, fallback)
        names = "nvos" if nos == "infiniband" and "nvos" in access.systems else nos
        return Hardware(access, upper, nos, self._catalog.switch_systems[names])

    def _attached(self, name: str, lock: NetworkLock, members: str) -> Attached:
        names, pool = self.sets[members], self._spec.pools.get(members)
        server = self._catalog.servers[pool.server] if pool else None
        if name == "oob":
            owner = None if members.endswith(f".{UFM}") else members.rpartition(".")[0]
            port = self.networks[owner].hardware.system.management if owner else "bmc"
            return Attached(names, [[port]], BMC_SPEED)
        if name == "management":
            ports = server.management.interfaces if server else ("mgmt0", "mgmt1")
            speed = min(lock.speed, server.management.speed) if server else lock.speed
            return Attached(names, [ports], speed)
        nics, fabric = server.nics(name) if server else None, self._spec.fabrics.rdma().get(name)
        infiniband = lock.type == "infiniband"
        by_plane = [
            [server_nic(nics, name, infiniband, r, p) for r in range(lock.members[members].nics)]
            for p in range(lock.planes)
        ]
        return Attached(
            names,
            [[nic.device if infiniband else nic.interface for nic in plane] for plane in by_plane],
            host_speed(nics, lock.speed, fabric) if nics and fabric else lock.speed,
        )

    def installed(self) -> Iterator[tuple[str, int, str]]:
        """Yield the set, index and name of every device."""
        for members, names in self.sets.items():
            for index, name in enumerate(names):
                if name and name not in self.retired:
                    yield members, index, name

    @cached_property
    def places(self) -> dict[str, list[tuple[str, int]]]:
        return {members: unpack_places(runs) for members, runs in self.lock.racks.places.items()}

    @cached_property
    def sockets(self) -> dict[str, dict[str, Sockets]]:
        """The sockets of each device, by network and then by device."""
        servers = {name: self._catalog.servers[p.server] for name, p in self._spec.pools.items()}
        return {name: network_sockets(network, servers) for name, network in self.networks.items()}

    @cached_property
    def _unplanned_labels(self) -> dict[str | None, dict[str, str]]:
        by_device: dict[str | None, dict[str, str]] = {}
        for name, pool in self._spec.pools.items():
            labels = server_labels(self._catalog.servers[pool.server])
            by_device |= dict.fromkeys(self.sets.get(name, ()), labels)
        return by_device

    def port_label(self, device: str, port: str) -> str:
        """Return what the chassis calls a port. One that is not known keeps its name."""
        for devices in self.sockets.values():
            if device in devices and (socket := devices[device].get(port)):
                return socket.label
        return self._unplanned_labels.get(device, {}).get(port, port)

    def at(self, device: str, port: str) -> str:
        """Return a port's name for a message to an installer."""
        return f"{device} port {self.port_label(device, port)}"

    def address(self, network: str, members: str, index: int) -> tuple[str | None, str | None]:
        """Return a device's address, as CIDR, and its gateway on `management` or `oob`."""
        if network in self.networks and members in self.networks[network].slots:
            link = self.networks[network].links(members, index)[0]
            return link.address, link.gateway
        subnet, offsets = self._existing.get(network, (None, {}))
        if subnet is None or members not in offsets:
            return None, None
        spec = self._spec.fabrics.access().get(network)
        address = f"{dotted(subnet.first + offsets[members][index])}/{subnet.prefixlen}"
        return address, spec.existing.gateway if spec and spec.existing else None

    @property
    def api_vip(self) -> str | None:
        """The Kubernetes API's virtual address, as CIDR."""
        return self.lock.installed.api_address if self.lock.installed else None

    def pod_range(self, pool: str, index: int) -> str | None:
        """Return the prefix of one node's pods, or None if the cluster has no Kubernetes."""
        series = self.series.get(f"pods.{pool}")
        return series.cidr(index) if series else None

    def addresses(self) -> Iterator[tuple[str, str, str | None]]:
        """Yield a device, a use and its address or AS number, which is None if it has none."""
        for members, index, name in self.installed():
            yield name, "management address", self.address("management", members, index)[0]
            yield name, "out-of-band address", self.address("oob", members, index)[0]
            yield name, "pod range", self.pod_range(members, index)
        for network in self.networks.values():
            for switch in network.switches:
                yield switch.name, "loopback", switch.loopback
                yield switch.name, "AS number", str(switch.asn) if switch.asn else None
            for members, index, name in (
                () if network.lock.type == "ethernet" else network.installed()
            ):
                for link in network.links(members, index):
                    rail = f"{network.name} rail {link.rail}{'b' if link.plane else ''}"
                    yield name, f"{rail} address", link.address
                    yield name, f"{rail} pod range", link.pods
