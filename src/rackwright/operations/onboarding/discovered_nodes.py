"""What a running node says of itself, before there is a spec to compare it with."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rackwright.agent.facts import Facts, Needs, UnreadableError, probe_command
from rackwright.agent.parsers import settings
from rackwright.core.errors import StepFailedError
from rackwright.core.systems import system_name
from rackwright.plan.vendors import vendors
from rackwright.runners.ssh import as_root, run_over_ssh

T = TypeVar("T")
_DMI, _RDMA = "/sys/class/dmi/id", "/sys/class/infiniband"
_API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"
_NO_SERIAL = re.compile(
    r"|0+|0123456789|none|n/a|default string|not specified|.*(o\.e\.m|serial).*", re.I
)
_NOT_INSTALLED = "No such file or directory"
_NEEDS = Needs(
    {
        "addresses": ["ip", "-json", "address"],
        "routes": ["ip", "-json", "route", "show", "default"],
        "bmc": ["ipmitool", "lan", "print"],
        "cpus": ["nproc", "--all"],
    },
    files=[
        "/etc/os-release",
        "/proc/meminfo",
        "/proc/sys/kernel/osrelease",
        *(f"{_DMI}/{name}" for name in ("product_name", "product_serial", "bios_version")),
        *(
            f"{_RDMA}/*/{name}"
            for name in ("ports/1/state", "ports/1/rate", "ports/1/link_layer", "fw_ver")
        ),
    ],
    links=[_API_SERVER],
)


@dataclass
class DiscoveredNode:
    name: str
    address: str
    """The management address. Like `bmc`, it includes the prefix length."""
    gateway: str | None = None
    bmc: str | None = None
    macs: list[str] = field(default_factory=list)
    serial: str | None = None
    is_control: bool = False
    vendor: str | None = None
    ports: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The active RDMA devices, each with its speed and link layer."""
    subnets: list[str] = field(default_factory=list)
    """Its other addresses, each with its prefix length."""
    traits: dict[str, Any] = field(default_factory=dict)
    """The properties that the node should share with the rest of its pool."""


def usual(values: Iterable[T]) -> T:
    """Return the most common value. In a tie it is the first."""
    return Counter(values).most_common(1)[0][0]


def discover_node(ssh: list[str], user: str, target: str) -> DiscoveredNode:
    """Probe one machine over SSH, and return what it says of itself."""
    needs = [*(vendor.discovery_needs for vendor in vendors().values()), _NEEDS]
    command = as_root(user, probe_command(needs))
    output = run_over_ssh(ssh, user, target, f'echo "reached $SSH_CONNECTION"; {command}')
    reached = re.search(r"^reached \S+ \d+ ([\d.]+) ", output, re.M)
    if not reached:
        raise StepFailedError(f"{target}: it was not reached over IPv4")
    try:
        return node_from_facts(Facts.from_output(output), reached[1])
    except (UnreadableError, LookupError, ValueError, StopIteration) as error:
        raise StepFailedError(f"{target}: its addresses cannot be read: {error}") from None


def _or_none(read: Callable[[], T]) -> T | None:
    with suppress(UnreadableError, LookupError, ValueError, TypeError):
        return read()
    return None


def node_from_facts(facts: Facts, address: str) -> DiscoveredNode:
    """Return the node that the probe's facts describe. It was reached at `address`."""
    links = facts.json("addresses")
    addresses = [
        (link, f"{a['local']}/{a['prefixlen']}")
        for link in links
        for a in link["addr_info"]
        if a.get("family") == "inet"
    ]
    link, reached = next(pair for pair in addresses if pair[1].startswith(f"{address}/"))
    serial = (facts.file(f"{_DMI}/product_serial") or "").strip()
    node = DiscoveredNode(
        name=facts.hostname.lower().partition(".")[0],
        address=reached,
        gateway=_or_none(lambda: facts.json("routes")[0]["gateway"]),
        bmc=_or_none(lambda: _bmc(facts.output("bmc"))),
        macs=_macs(link, links),
        serial=None if _NO_SERIAL.fullmatch(serial) else serial,
        is_control=bool(facts.targets(_API_SERVER)),
        subnets=[cidr for other, cidr in addresses if cidr != reached and other["ifname"] != "lo"],
        traits=_system_traits(facts),
    )
    _note_ports(node, facts)
    _note_accelerators(node, facts)
    return node


def _macs(link: dict[str, Any], links: list[dict[str, Any]]) -> list[str]:
    """Return the MACs of a link, or of its ports if it is a bond.

    A bond's ports all show the bond's address, and their own as `permaddr`.
    """
    ports = [port for port in links if port.get("master") == link["ifname"]] or [link]
    macs = (port.get("permaddr", port.get("address", "")) for port in ports)
    return list(dict.fromkeys(mac for mac in macs if len(mac) == 17))


def _system_traits(facts: Facts) -> dict[str, Any]:
    release = settings.shell_variables(facts.file("/etc/os-release") or "")
    memory = re.search(r"MemTotal:\s*(\d+)", facts.file("/proc/meminfo") or "")
    return {
        "product": (facts.file(f"{_DMI}/product_name") or "").strip(),
        "os": system_name(release.get("ID", "unknown"), release.get("VERSION_ID", "")),
        "kernel": (facts.file("/proc/sys/kernel/osrelease") or "").strip(),
        "BIOS": (facts.file(f"{_DMI}/bios_version") or "").strip(),
        "vCPUs": _or_none(lambda: int(facts.output("cpus"))),
        "memory": memory and f"{round(int(memory[1]) / 2**23) * 8} GiB",
    }


def _bmc(text: str) -> str | None:
    fields = {
        key.strip(): value.strip()
        for key, _, value in (line.partition(":") for line in text.splitlines())
    }
    length = sum(int(part).bit_count() for part in fields["Subnet Mask"].split("."))
    return f"{fields['IP Address']}/{length}" if fields["IP Address"] != "0.0.0.0" else None


def _note_ports(node: DiscoveredNode, facts: Facts) -> None:
    firmware = set()
    for path, state in facts.files(f"{_RDMA}/*/state").items():
        device = path.split("/")[4]
        rate, layer, version = (
            (facts.file(f"{_RDMA}/{device}/{name}") or "").strip()
            for name in ("ports/1/rate", "ports/1/link_layer", "fw_ver")
        )
        if "ACTIVE" in state and (speed := re.match(r"\d+", rate)):
            node.ports[device] = int(speed[0]), layer
            firmware.add(version)
    speeds = Counter(speed for speed, _ in node.ports.values())
    node.traits["active RDMA ports"] = (
        ", ".join(f"{n} at {s}G" for s, n in sorted(speeds.items())) or "none"
    )
    node.traits["NIC firmware"] = ", ".join(sorted(firmware))


def _note_accelerators(node: DiscoveredNode, facts: Facts) -> None:
    """Record the node's accelerators, by the first vendor whose tool answers.

    A tool that is installed but fails marks a broken GPU node, and not a CPU node.
    """
    for name, vendor in vendors().items():
        try:
            node.traits |= vendor.discover(facts)
        except (UnreadableError, LookupError, ValueError) as error:
            if not str(error).endswith(_NOT_INSTALLED):
                node.traits["driver"] = f"no answer ({error})"
        else:
            node.vendor = name
            return
