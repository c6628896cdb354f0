"""An Ethernet switch's desired state, which each operating system's renderer only spells out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.network.address_space import dotted, prefix_length
from rackwright.plan.network.addresses import rail_series
from rackwright.plan.network.graph import LEAF
from rackwright.plan.network.model import End, Network, Switch
from rackwright.plan.network.ports import Port, switch_port
from rackwright.plan.network.switch_settings import Settings, settings_of
from rackwright.plan.platform.components import vip_route
from rackwright.spec.catalog.entries import Switch as SwitchModel
from rackwright.spec.networks import Qos

SWITCH_MTU = 9216
FIRST_VLAN = 100
FIRST_VNI = 10_000
FIRST_VRF_VLAN = 3000
PEER_VLAN = 4094
BGP_KEEPALIVE, BGP_HOLD = 3, 9
"""Seconds, as Cumulus Linux and FRR's data-centre profile have them without being told."""
DEFAULT_RELEASES = {"cumulus": "5.14"}
"""What a rendered file is for without `nos_version`, where the syntax depends on the release."""
ADAPTIVE_ASICS = {"cumulus": ("spectrum-4",), "eos": ("tomahawk-3", "tomahawk-4", "tomahawk-5")}
"""Those on which each system can choose a path by its load."""
_PEER_ADDRESSES = ("169.254.255.0", "169.254.255.1")
"""Link-local, so every pair can use the same two."""


class Interface(NamedTuple):
    port: Port
    role: Literal["host", "fabric", "peer", "border"]
    speed: int
    address: str | None
    far: End
    far_asn: int | None = None
    vlan: int | None = None
    bond: int | None = None
    vrf: str | None = None
    metres: float | None = None
    """The cable's planned length. Only a lossless fabric's links have one, if it has racks."""

    @property
    def name(self) -> str:
        return self.port.name

    @property
    def fec(self) -> Literal["rs"] | None:
        """Below 100G, the choice depends on the cable and is left to the system."""
        return "rs" if self.speed >= 100 else None

    @property
    def far_ip(self) -> str | None:
        return self.far.address and self.far.address.partition("/")[0]

    @property
    def description(self) -> str:
        return f"{self.far.device}:{self.far.port}".rstrip(":")


class Vlan(NamedTuple):
    id: int
    address: str
    gateway: str | None
    """The address that both switches of a pair answer for."""


class StaticRoute(NamedTuple):
    prefix: str
    via: str
    vrf: str | None


class Vrf(NamedTuple):
    name: str
    vni: int
    vlan: int


class Pair(NamedTuple):
    """The other switch of a multi-chassis bond."""

    primary: bool
    address: str
    peer_address: str
    peer_asn: int | None
    peer_management: str | None
    peer_loopback: str | None
    mac: str


@dataclass
class SwitchState:
    name: str
    model: SwitchModel
    nos: str
    nos_version: str | None
    loopback: str
    asn: int
    management: str | None
    management_gateway: str | None
    management_port: str
    qos: Qos | None
    evpn: bool
    """Some pool of the fabric is isolated, so its VRF has to cross the links between switches."""
    adaptive_routing: bool = False
    mtu: int = SWITCH_MTU
    settings: Settings = field(default_factory=Settings)
    interfaces: list[Interface] = field(default_factory=list)
    spare_ports: list[tuple[Port, int]] = field(default_factory=list)
    """The links without a cable of the ports that are split, and the speed of their neighbour."""
    vlans: list[Vlan] = field(default_factory=list)
    routes: list[StaticRoute] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    """Discard routes, announced in place of the host routes inside them."""
    announced: list[str] = field(default_factory=list)
    """Every prefix that the switch puts into BGP, outside its VRFs."""
    vrfs: list[Vrf] = field(default_factory=list)
    pair: Pair | None = None
    dhcp_server: str | None = None
    """The boot server, to which the VLANs' requests are relayed."""

    def with_role(self, *roles: str) -> list[Interface]:
        """Return the interfaces that have one of these roles."""
        return [interface for interface in self.interfaces if interface.role in roles]

    @property
    def splits(self) -> dict[str, int]:
        """The front-panel ports that need breaking out, and into how many links."""
        return {i.port.parent: i.port.split for i in self.interfaces if i.port.split > 1}

    @property
    def adaptive_links(self) -> list[Interface]:
        """The links that packets are spread over by load. Spectrum-4 cannot do so at 800G."""
        if not self.adaptive_routing or self.model.asic not in ADAPTIVE_ASICS.get(self.nos, ()):
            return []
        links = self.with_role("fabric")
        return [link for link in links if self.nos == "eos" or link.speed in (200, 400)]

    @property
    def paths(self) -> int:
        """Enough ECMP paths for every link towards any one destination."""
        return 64 if len(self.with_role("fabric")) <= 64 else 128


def switch_states(cluster: ClusterPlan) -> Iterator[SwitchState]:
    """Yield the desired state of each Ethernet switch of the cluster."""
    for network in cluster.networks.values():
        if network.lock.type != "infiniband":
            yield from _Builder(cluster, network).states()


class _Builder:
    def __init__(self, cluster: ClusterPlan, network: Network) -> None:
        self.cluster, self.network = cluster, network
        self.switches = {switch.name: switch for switch in network.switches}
        self.ports = [
            {port.name: port for port in network.ports(level)}
            for level in range(len(network.tiers))
        ]
        self.paired = network.lock.type == "ethernet" and network.lock.spread
        self.vrfs = {
            pool: Vrf(f"part{number}", FIRST_VNI + number, FIRST_VRF_VLAN + number)
            for pool, number in network.lock.partitions.items()
        }

    def states(self) -> list[SwitchState]:
        states = {name: self._bare(switch) for name, switch in self.switches.items()}
        self._add_hosts(states)
        self._add_switch_links(states)
        for name, state in states.items():
            state.interfaces.sort(
                key=lambda interface: (interface.port.number, interface.port.part)
            )
            state.spare_ports = self._spare_ports(state)
            if state.qos:
                state.interfaces = self._with_lengths(state)
            if self.switches[name].level == LEAF:
                self._add_subnets(self.switches[name], state)
        return list(states.values())

    def _spare_ports(self, state: SwitchState) -> list[tuple[Port, int]]:
        split = {i.port.number: i for i in state.interfaces if i.port.split > 1}
        used = {(i.port.number, i.port.part) for i in state.interfaces}
        names = self.network.hardware.system
        return [
            (switch_port(state.model, names, number - 1, part, i.port.split, 1), i.speed)
            for number, i in split.items()
            for part in range(i.port.split)
            if (number, part) not in used
        ]

    def _with_lengths(self, state: SwitchState) -> list[Interface]:
        if not self.cluster.places:
            return state.interfaces
        run_at = self.cluster.harness(self.network.name).run_at
        runs = ((interface, run_at(state.name, interface.name)) for interface in state.interfaces)
        return [interface._replace(metres=run and run.metres) for interface, run in runs]

    def _bare(self, switch: Switch) -> SwitchState:
        fabrics, network = self.cluster.spec.fabrics, self.network
        rdma = fabrics.rdma().get(network.name)
        management, gateway = self.cluster.management_of(switch)
        return SwitchState(
            name=switch.name,
            model=network.hardware.upper if switch.level else network.hardware.access,
            nos=network.hardware.nos,
            nos_version=(rdma or fabrics.access()[network.name]).nos_version,
            loopback=str(switch.loopback),
            asn=switch.asn or 0,
            announced=[f"{switch.loopback}/32"],
            management=management,
            management_gateway=gateway,
            management_port=network.hardware.system.management,
            qos=rdma.qos if rdma else None,
            adaptive_routing=bool(rdma and rdma.adaptive_routing),
            settings=settings_of(
                self.cluster.spec, network.name, switch.name, network.hardware.nos
            ),
            evpn=bool(self.vrfs) and network.has_switch_links,
            pair=self._pair(switch) if self.paired and switch.level == LEAF else None,
        )

    def _pair(self, switch: Switch) -> Pair:
        side = switch.index % 2
        peer = self.switches[self.network.switch_name(LEAF, switch.index ^ 1, 0)]
        management = self.cluster.management_of(peer)[0]
        high, low = divmod(switch.index // 2, 256)
        return Pair(
            primary=side == 0,
            address=f"{_PEER_ADDRESSES[side]}/31",
            peer_address=_PEER_ADDRESSES[1 - side],
            peer_asn=peer.asn,
            peer_management=management and management.partition("/")[0],
            peer_loopback=peer.loopback,
            mac=f"44:38:39:ff:{high:02x}:{low:02x}",
        )

    def _add_hosts(self, states: dict[str, SwitchState]) -> None:
        network, routed = self.network, self.network.lock.host_links == "p2p"
        vips = vip_route(self.cluster)
        first_control = vips and self.cluster.control_nodes[0].name
        for members, index, name in network.installed():
            devices, vrf = network.attached[members], self.vrfs.get(members)
            vrf_name = vrf.name if vrf else None
            for link in network.links(members, index):
                state, port = states[link.switch], self.ports[LEAF][link.switch_port]
                far = End(name, devices.ports[link.plane][link.rail], link.address)
                state.interfaces.append(
                    Interface(
                        port,
                        "host",
                        devices.speed,
                        f"{link.gateway}/31" if routed else None,
                        far,
                        vlan=None if routed else self._vlan(link.rail),
                        bond=port.number if self.paired else None,
                        vrf=vrf_name,
                    )
                )
                if vrf and vrf not in state.vrfs:
                    state.vrfs.append(vrf)
                pods = link.pods
                if network.name == "management":
                    pods = self.cluster.wiring.pod_range(members, index)
                if pods:
                    via = str(link.address).partition("/")[0]
                    state.routes.append(StaticRoute(pods, via, vrf_name))
                    state.announced += [pods] if network.name == "management" else []
                if network.name == "management" and name == first_control and vips:
                    state.routes.append(StaticRoute(*vips, vrf_name))
                    state.announced.append(vips[0])

    def _vlan(self, rail: int) -> int:
        return FIRST_VLAN + (0 if self.network.lock.type == "ethernet" else rail)

    def _add_switch_links(self, states: dict[str, SwitchState]) -> None:
        by_switch: dict[str, list[Interface]] = defaultdict(list)
        for cable in self.network.switch_cables:
            first, second = self.switches[cable.a.device], self.switches[cable.b.device]
            is_pair = self.paired and first.level == second.level
            role: Literal["peer", "fabric"] = "peer" if is_pair else "fabric"
            for near, switch, far, other in (
                (cable.a, first, cable.b, second),
                (cable.b, second, cable.a, first),
            ):
                port = self.ports[switch.level][near.port]
                by_switch[switch.name].append(
                    Interface(port, role, cable.speed, near.address, far, other.asn)
                )
        for cable in self.network.border_links:
            asn = self.cluster.spec.fabrics.access()[self.network.name].border_asn
            port = self.ports[-1][cable.a.port]
            by_switch[cable.a.device].append(
                Interface(port, "border", cable.speed, cable.a.address, cable.b, asn)
            )
        for name, interfaces in by_switch.items():
            states[name].interfaces += interfaces

    def _add_subnets(self, switch: Switch, state: SwitchState) -> None:
        network, lock, group = self.network, self.network.lock, switch.group or 0
        rails = range(1 if lock.type == "ethernet" else network.rails)
        for rail in rails if switch.rail is None else [switch.rail]:
            name = rail_series(lock, rail, switch.plane)
            series = network.series[name]
            if pods := network.series.get(f"{name}.pods"):
                state.summaries.append(pods.cidr(group))
                state.announced.append(pods.cidr(group))
            state.announced.append(series.cidr(group))
            if lock.host_links == "p2p":
                state.summaries.append(series.cidr(group))
                continue
            start, length = series.start(group), prefix_length(series.size)
            address = start + 2 + switch.index % 2 if self.paired else start + 1
            shared = dotted(start + 1) if self.paired else None
            state.dhcp_server = self.cluster.boot_server if network.name == "management" else None
            state.vlans.append(Vlan(self._vlan(rail), f"{dotted(address)}/{length}", shared))
