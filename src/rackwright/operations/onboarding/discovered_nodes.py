"""What a running node says of itself, before there is a spec to compare it with."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rackwright.agent.checks.ascend import NPU_COMMAND, chips
from rackwright.agent.facts import Facts, Needs, UnreadableError, probe_command
from rackwright.agent.parsers import nvidia_smi, rocm_smi, settings
from rackwright.core.errors import StepFailedError
from rackwright.core.systems import system_name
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
        "nvidia-smi": nvidia_smi.COMMAND,
        "nvlink": nvidia_smi.NVLINK,
        "rocm-smi": rocm_smi.COMMAND,
        "npu-smi": NPU_COMMAND,
        "addresses": ["ip", "-json", "address"],
        "routes": ["ip", "-json", "route", "show", "default"],
        "bmc": ["ipmitool", "lan", "print"],
        "cpus": ["nproc", "--all"],
    },
    files=[
        *("/etc/os-release", "/proc/meminfo", "/proc/sys/kernel/osrelease"),
        *(f"{_DMI}/{name}" for name in ("product_name", "product_serial", "bios_version")),
        *(
            f"{_RDMA}/*/{name}"
            for name in ("ports/1/state", "ports/1/rate", "ports/1/link_layer", "fw_ver")
        ),
    ],
    links=[_API_SERVER],
    omit={"nvidia-smi": nvidia_smi.BULK},
)


@dataclass
class DiscoveredNode:
    name: str
    address: str
    """With its prefix length, as has `bmc`."""
    gateway: str | None = None
    bmc: str | None = None
    macs: list[str] = field(default_factory=list)
    serial: str | None = None
    is_control: bool = False
    vendor: str | None = None
    ports: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The active RDMA devices, each with its speed and link layer."""
    subnets: list[str] = field(default_factory=list)
    """Its others."""
    traits: dict[str, Any] = field(default_factory=dict)
    """What it should share with its peers."""


def usual(values: Iterable[T]) -> T:
    return Counter(values).most_common(1)[0][0]


def sight(ssh: list[str], user: str, target: str) -> DiscoveredNode:
    raised = as_root(user, probe_command([_NEEDS]))
    said = run_over_ssh(ssh, user, target, f'echo "reached $SSH_CONNECTION"; {raised}')
    reached = re.search(r"^reached \S+ \d+ ([\d.]+) ", said, re.M)
    if not reached:
        raise StepFailedError(f"{target}: it was not reached over IPv4")
    try:
        return sighting_of(Facts.from_output(said), reached[1])
    except (UnreadableError, LookupError, ValueError, StopIteration) as error:
        raise StepFailedError(f"{target}: its addresses cannot be read: {error}") from None


def _or_none(read: Callable[[], T]) -> T | None:
    with suppress(UnreadableError, LookupError, ValueError, TypeError):
        return read()
    return None


def sighting_of(facts: Facts, address: str) -> DiscoveredNode:
    links = facts.json("addresses")
    held = [
        (link, f"{a['local']}/{a['prefixlen']}")
        for link in links
        for a in link["addr_info"]
        if a.get("family") == "inet"
    ]
    link, own = next((link, found) for link, found in held if found.startswith(f"{address}/"))
    seen = DiscoveredNode(facts.hostname.lower().partition(".")[0], own)
    # A bond's ports all show the bond's address, and their own as `permaddr`.
    ports = [port for port in links if port.get("master") == link["ifname"]] or [link]
    seen.macs = list(
        dict.fromkeys(
            mac for port in ports if len(mac := port.get("permaddr", port.get("address", ""))) == 17
        )
    )
    seen.subnets = [found for other, found in held if found != own and other["ifname"] != "lo"]
    seen.gateway = _or_none(lambda: facts.json("routes")[0]["gateway"])
    seen.bmc = _or_none(lambda: _bmc(facts.output("bmc")))
    serial = (facts.file(f"{_DMI}/product_serial") or "").strip()
    seen.serial = None if _NO_SERIAL.fullmatch(serial) else serial
    seen.is_control = bool(facts.targets(_API_SERVER))
    release = settings.shell_variables(facts.file("/etc/os-release") or "")
    memory = re.search(r"MemTotal:\s*(\d+)", facts.file("/proc/meminfo") or "")
    seen.traits = {
        "product": (facts.file(f"{_DMI}/product_name") or "").strip(),
        "os": system_name(release.get("ID", "unknown"), release.get("VERSION_ID", "")),
        "kernel": (facts.file("/proc/sys/kernel/osrelease") or "").strip(),
        "BIOS": (facts.file(f"{_DMI}/bios_version") or "").strip(),
        "vCPUs": _or_none(lambda: int(facts.output("cpus"))),
        "memory": memory and f"{round(int(memory[1]) / 2**23) * 8} GiB",
    }
    _note_ports(seen, facts)
    _note_accelerators(seen, facts)
    return seen


def _bmc(text: str) -> str | None:
    found = {
        key.strip(): value.strip()
        for key, _, value in (line.partition(":") for line in text.splitlines())
    }
    length = sum(int(part).bit_count() for part in found["Subnet Mask"].split("."))
    return f"{found['IP Address']}/{length}" if found["IP Address"] != "0.0.0.0" else None


def _note_ports(seen: DiscoveredNode, facts: Facts) -> None:
    firmware = set()
    for path, state in facts.files(f"{_RDMA}/*/state").items():
        device = path.split("/")[4]
        rate, layer, version = (
            (facts.file(f"{_RDMA}/{device}/{name}") or "").strip()
            for name in ("ports/1/rate", "ports/1/link_layer", "fw_ver")
        )
        if "ACTIVE" in state and (speed := re.match(r"\d+", rate)):
            seen.ports[device] = int(speed[0]), layer
            firmware.add(version)
    speeds = Counter(speed for speed, _ in seen.ports.values())
    seen.traits["active RDMA ports"] = (
        ", ".join(f"{n} at {s}G" for s, n in sorted(speeds.items())) or "none"
    )
    seen.traits["NIC firmware"] = ", ".join(sorted(firmware))


def _note_accelerators(seen: DiscoveredNode, facts: Facts) -> None:
    """A tool that is there but fails marks a GPU node that is broken, and not a CPU node."""
    for vendor, read in (("nvidia", _nvidia), ("amd", _amd), ("huawei", _ascend)):
        try:
            seen.traits |= read(facts)
        except (UnreadableError, LookupError, ValueError) as error:
            if not str(error).endswith(_NOT_INSTALLED):
                seen.traits["driver"] = f"no answer ({error})"
        else:
            seen.vendor = vendor
            return


def _nvidia(facts: Facts) -> dict[str, Any]:
    report = nvidia_smi.parse_report(facts.output("nvidia-smi"))
    links = _or_none(lambda: nvidia_smi.parse_nvlinks(facts.output("nvlink"))) or {}
    return _shared(report) | ({"NVLinks": min(map(len, links.values()))} if links else {})


def _amd(facts: Facts) -> dict[str, Any]:
    return _shared(rocm_smi.parse_report(facts.output("rocm-smi")))


def _shared(report: nvidia_smi.Report | rocm_smi.Report) -> dict[str, Any]:
    return {
        "GPU": usual(gpu.name for gpu in report.gpus),
        "GPUs": len(report.gpus),
        "GPU MiB": min(gpu.memory_mib or 0 for gpu in report.gpus),
        "driver": report.driver,
        "VBIOS": ", ".join(sorted({str(gpu.vbios) for gpu in report.gpus})),
    }


def _ascend(facts: Facts) -> dict[str, Any]:
    names = [name for _, name in chips(facts.output("npu-smi"))]
    return {"GPU": usual(names), "GPUs": len(names)}
