"""Each rail's RDMA port. Ports that the plan leaves idle are not looked at."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from ipaddress import IPv6Address

from rackwright.agent.check import LIKE_PEERS, Comparison, check
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.parsers import lspci
from rackwright.agent.parsers.settings import properties
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.network import Rail
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown, known, matching

_DEVICES = "/sys/class/infiniband"
_PORT = ("ports/1/state", "ports/1/rate", "ports/1/link_layer")
_STATE, _RATE = r"\d: (NOP|DOWN|INIT|ARMED|ACTIVE|ACTIVE_DEFER)", r"[\d.]+ Gb/sec( \(.+\))?"
_WIDTHS = ("device/current_link_width", "device/max_link_width")
_ACS = ["systemctl", "show", "--property=ConditionResult,ConditionTimestamp", "pcie-acs"]


def _files(*names: str, of: Callable[[Rail], object] = bool) -> Callable[[NodeState], Needs | None]:
    def needs(state: NodeState) -> Needs | None:
        paths = [f"{_DEVICES}/{r.device}/{name}" for r in state.rails if of(r) for name in names]
        return Needs(files=paths) if paths else None

    return needs


def _read(facts: Facts, rail: Rail, name: str, form: str) -> str | Unknown | None:
    """Return the file's text, or None if there is no such file."""
    text = facts.reading(f"{_DEVICES}/{rail.device}/{name}")
    return None if text is None else matching(form, text)


@check("rdma-port", _files(*_PORT), fences=True)
def port(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's port is active, at its rate and in its mode."""
    for rail in state.rails:
        status, rate, layer = (
            _read(facts, rail, name, form)
            for name, form in zip(_PORT, (_STATE, _RATE, "Ethernet|InfiniBand"), strict=True)
        )
        if status is None:
            yield rail.device, "ACTIVE", Unknown() if rate or layer else "no such device"
            continue
        yield rail.device, "ACTIVE", status[3:] if isinstance(status, str) else status
        speed = rate.partition(" (")[0] if isinstance(rate, str) else known(rate)
        yield f"{rail.device} rate", f"{rail.speed} Gb/sec", speed
        mode = "Ethernet" if rail.type == "roce" else "InfiniBand"
        yield f"{rail.device} mode", mode, known(layer)


def _any_port(state: NodeState) -> Needs | None:
    files = [f"{_DEVICES}/*/ports/1/{name}" for name in ("state", "rate")]
    return Needs(files=files) if state.adopted and state.gpus else None


@check("rdma-active", _any_port, adopted=True)
def active(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The RDMA ports that are up are as many and as fast as its peers'.

    An adopted cluster's cabling is not planned, but its nodes should be alike.
    """

    def read(path: str, form: str) -> str:
        if isinstance(text := matching(form, facts.required(path)), Unknown):
            raise UnreadableError(f"{path}: {text}")
        return text

    up = [path for path in facts.files(f"{_DEVICES}/*/state") if "ACTIVE" in read(path, _STATE)]
    gigabits = sum(float(read(path.replace("/state", "/rate"), _RATE).split()[0]) for path in up)
    yield "active RDMA ports", LIKE_PEERS, f"{len(up)} with {gigabits:g} Gb/s"


@check("nic-firmware", _files("fw_ver", "node_type", "parent"))
def firmware(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each NIC's firmware is its peers'."""
    for rail in state.rails:
        facts.required(f"{_DEVICES}/{rail.device}/node_type")
        if facts.file(f"{_DEVICES}/{rail.device}/parent") is None:  # Soft-RoCE has no firmware
            yield (
                f"{rail.device} firmware",
                LIKE_PEERS,
                known(_read(facts, rail, "fw_ver", r"\w.*")),
            )


@check("nic-pcie", _files(*_WIDTHS, "node_type"))
def pcie(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each NIC has its full PCIe width."""
    for rail in state.rails:
        facts.required(f"{_DEVICES}/{rail.device}/node_type")
        width, widest = (_read(facts, rail, name, r"\d+") for name in _WIDTHS)
        if widest in ("0", "255") or widest is width is None:
            continue  # a virtual function or software device has no link
        if isinstance(width, str) and isinstance(widest, str):
            yield f"{rail.device} PCIe width", f"{widest}x", f"{width}x"
        else:
            yield f"{rail.device} PCIe width", "a width", Unknown(f"{width} of {widest}")


def _gids(state: NodeState) -> Needs | None:
    ports = [f"{_DEVICES}/{rail.device}/ports/1" for rail in state.rails if rail.type == "roce"]
    folders = [f"{port}/{name}" for port in ports for name in ("gids", "gid_attrs/types")]
    # Most of a table's slots are empty, and some of those fail to read.
    return Needs({"gids": ["grep", "-rsE", "ffff:|v2", *folders]}) if folders else None


@check("rdma-gid", _gids)
def gid(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each RoCE rail has a RoCE v2 GID for its address.

    At whichever index: that differs between nodes.
    """
    table = dict(
        line.split(":", 1) for line in facts.output("gids", statuses=(0, 1, 2)).splitlines()
    )
    for rail in (rail for rail in state.rails if rail.type == "roce"):
        wanted, folder = (
            str(rail.address).partition("/")[0],
            f"{_DEVICES}/{rail.device}/ports/1/gids/",
        )
        addresses = [
            str(IPv6Address(value).ipv4_mapped)
            for path, value in table.items()
            if path.startswith(folder)
            and "v2" in table.get(path.replace("gids", "gid_attrs/types"), "")
        ]
        yield f"{rail.device} RoCE v2 GID", wanted, wanted if wanted in addresses else None


@check("sriov", _files("device/sriov_numvfs", of=lambda rail: rail.vfs), "rdma")
def sriov(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The number of virtual functions."""
    for rail in (rail for rail in state.rails if rail.vfs):
        yield f"{rail.device} VFs", str(rail.vfs), _read(facts, rail, "device/sriov_numvfs", r"\d+")


def _qos(state: NodeState) -> Needs | None:
    commands = {
        f"dcb {table} {name}": ["dcb", "--json", table, "show", "dev", name]
        for qos in state.qos
        for name in qos.interfaces
        for table in ("app", "pfc")
    }
    return Needs(commands | ask_about("roce-qos")) if commands else None


@check("roce-qos", _qos, "rdma")
def lossless(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The DSCP map and PFC that each NIC has now."""
    yield from is_running("roce-qos", facts)
    for qos in state.qos:
        for name in qos.interfaces:
            mapped = facts.json(f"dcb app {name}").get("dscp_prio", ())
            for dscp, priority in ((qos.dscp, qos.priority), (qos.cnp_dscp, qos.cnp_priority)):
                priorities = [to for code, to in mapped if code == dscp]
                yield f"{name} priority for DSCP {dscp}", priority, max(priorities, default=None)
            paused = [
                str(n) for n, on in enumerate(facts.json(f"dcb pfc {name}")["prio_pfc"]) if on
            ]
            yield f"{name} PFC priorities", str(qos.priority), ", ".join(paused) or None


def _bridges(state: NodeState) -> Needs | None:
    off = state.rdma and state.rdma.acs_off
    return Needs({"lspci": lspci.BRIDGES, "pcie-acs": _ACS}) if off else None


@check("pcie-acs", _bridges, "rdma")
def acs(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """ACS is off on the PCIe bridges."""
    unit = properties(facts.output("pcie-acs"))
    if unit["ConditionResult"] == "no" and unit["ConditionTimestamp"] not in ("", "n/a"):
        return  # a virtual machine
    bridges = lspci.parse_devices(facts.output("lspci"))
    if any(bridge.hidden for bridge in bridges):
        raise UnreadableError("lspci: access denied")
    yield "bridges with ACS on", 0, sum(bool(bridge.acs) for bridge in bridges)


def _managers(state: NodeState) -> list[str]:
    return [f"opensm-{one.subnet}" for one in (state.rdma.subnet_managers if state.rdma else ())]


def _manager_units(state: NodeState) -> Needs | None:
    commands = {name: words for unit in _managers(state) for name, words in ask_about(unit).items()}
    return Needs(commands) if commands else None


@check("subnet-manager", _manager_units, "rdma")
def subnet_manager(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """OpenSM runs where the spec puts it."""
    for unit in _managers(state):
        yield from is_running(unit, facts)
