"""Where each link is plugged in: the cage, its lanes there, and what the chassis calls it."""

from collections.abc import Iterator, Mapping
from string import ascii_lowercase
from typing import NamedTuple

from rackwright.plan.cabling.cage_kinds import CAGE_KINDS, Family
from rackwright.plan.network.graph import LEAF
from rackwright.plan.network.model import Network
from rackwright.plan.network.ports import Port, server_nic, switch_port
from rackwright.plan.network.switch_layout import UFM_LINKS
from rackwright.spec.catalog.entries import Cage, Server, Switch


class Position(NamedTuple):
    """A link's place in a cage: `width` of the cage's `lanes`, from lane `first`."""

    family: Family
    lanes: int
    lane_speed: float
    """The most that one lane carries."""
    first: int
    width: int
    on_switch: bool


class Socket(NamedTuple):
    label: str
    """What the chassis calls the port."""
    cage: str
    """The same for the ports of a device that share a cage."""
    position: Position


Sockets = Mapping[str, Socket]
"""One device's, by the name that its system gives the port."""


def network_sockets(network: Network, servers: Mapping[str, Server]) -> dict[str, Sockets]:
    """Return the sockets of each device on a network. `servers` has each pool's model."""
    by_device: dict[str, Sockets] = {}
    for members, devices in network.attached.items():
        sockets = dict(_device_sockets(network, members, servers.get(members)))
        by_device |= dict.fromkeys(filter(None, devices.names), sockets)
    ufm = _nic_position(None, network.lock.speed, network.lock.speed)
    adapters = {f"mlx5_{n}": Socket(f"HCA{n + 1}", str(n), ufm) for n in range(UFM_LINKS)}
    by_device |= dict.fromkeys(network.appliances, adapters)
    levels = [_switch_sockets(network, level) for level in range(len(network.tiers))]
    return by_device | {switch.name: levels[switch.level] for switch in network.switches}


def _switch_sockets(network: Network, level: int) -> Sockets:
    """Return the sockets of a level's switches.

    Ports that the plan leaves empty are included, since a cable may be found in one.
    """
    hardware, planned = network.hardware, network.ports(level)
    model = hardware.access if level == LEAF else hardware.upper
    finest = max((port.split for port in planned), default=1)
    empty = set(range(model.ports)) - {port.number - 1 for port in planned}
    ports = [*(switch_port(model, hardware.system, n, 0, 1, finest) for n in empty), *planned]
    return {
        port.name: Socket(
            _switch_label(hardware.nos, model, port), str(port.cage), _switch_position(model, port)
        )
        for port in ports
    }


def _switch_label(nos: str, model: Switch, port: Port) -> str:
    """Return the maker's name for a port, which has its cage's number in it.

    Most systems' own names are that already.
    """
    twin, is_split = (port.number - 1) % model.ports_per_cage + 1, port.split > 1
    if nos == "sonic":
        letter = ascii_lowercase[port.part % 26] if is_split else ""
        return port.alias or f"etp{port.number}{letter}"
    if nos != "infiniband":
        return port.name
    if "nvos" in model.systems:
        whole = f"sw{port.cage}p{twin}"
        return f"{whole}s{port.part + 1}" if is_split else whole
    whole = f"IB1/{port.cage}/{twin}" if model.ports_per_cage > 1 else f"IB1/{port.cage}"
    return f"{whole}/{port.part + 1}" if is_split else whole


def _switch_position(model: Switch, port: Port) -> Position:
    group = model.uplinks if model.uplinks and port.number > model.ports else model
    family = _family(group.cage, group.speed)
    lanes = 1 if family in ("rj45", "sfp") else group.lanes
    ports = model.ports_per_cage if group is model else 1
    width = max(lanes // port.split, 1)
    first = (port.number - 1) % ports * lanes + port.part * width
    return Position(family, lanes * ports, group.speed / lanes, first, width, on_switch=True)


def _family(cage: Cage | None, speed: int) -> Family:
    """Return the cage's family, or the usual one at this speed if the catalogue gives no cage."""
    if cage and not (cage == "rj45" and speed > CAGE_KINDS[cage].lane_speed):
        return CAGE_KINDS[cage].family
    return "rj45" if speed == 1 else "sfp" if speed <= 25 else "qsfp" if speed <= 400 else "osfp"


def _nic_position(cage: Cage | None, speed: int, link_speed: int) -> Position:
    """Return a link's place in a NIC's cage.

    A cage that is not in the catalogue is taken to be the one that suits the NIC's switch.
    """
    if cage is None:
        family = "osfp" if link_speed >= 400 else _family(None, link_speed)
        lanes, lane_speed = 1 if family in ("rj45", "sfp") else 4, link_speed
    else:
        family, lanes, lane_speed = CAGE_KINDS[cage]
    fastest = max(lane_speed, speed / lanes)
    lanes = 8 if speed >= 800 else lanes
    return Position(family, lanes, fastest, 0, lanes, on_switch=False)


def _device_sockets(
    network: Network, members: str, server: Server | None
) -> Iterator[tuple[str, Socket]]:
    devices = network.attached[members]
    if network.lock.type == "ethernet":
        ports = server.management if server and network.name == "management" else None
        position = _nic_position(ports.cage if ports else None, devices.speed, devices.speed)
        labels = ports.labels if ports and ports.labels else devices.ports[0]
        for name, label in zip(devices.ports[0], labels, strict=True):
            yield name, Socket(label, name, position)
        return
    nics = server.nics(network.name) if server else None
    speed = nics.speed if nics else devices.speed
    position = _nic_position(nics.cage if nics else None, speed, devices.speed)
    for plane, names in enumerate(devices.ports):
        labels = nics.labels if nics and plane == 0 else ()
        for rail, name in enumerate(names):
            if rail >= len(labels):
                nic = server_nic(nics, network.name, network.lock.type == "infiniband", rail, plane)
                yield name, Socket(nic.interface, name, position)
            elif nics and nics.ports_per_cage == 2:
                cage, half = labels[rail][:-1], int(labels[rail][-1]) - 1
                twin = position._replace(lanes=8, first=4 * half, width=4)
                yield name, Socket(labels[rail], cage, twin)
            else:
                yield name, Socket(labels[rail], name, position)


def server_labels(server: Server) -> dict[str, str]:
    """Map each name of a server's ports to its label, whether or not its fabric is planned."""
    return {
        name: label
        for nics in filter(None, (server.compute, server.storage))
        for names in (nics.devices, nics.interfaces, nics.ipoib)
        for name, label in zip(names, nics.labels, strict=False)
    }
