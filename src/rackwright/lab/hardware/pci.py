"""A described machine's PCI tree, as the files of /sys/bus/pci.

Each function's configuration space is laid out as the PCI Express specification has it, so the
real lspci and setpci work on them.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rackwright.lab.hardware.description import Description, Function

_BRIDGE, _OTHER_BRIDGE, _GPU, _NVME = 0x060400, 0x068000, 0x030200, 0x010802
_NIC = {"ethernet": 0x020000, "infiniband": 0x020700}
_ENDPOINT, _ROOT_PORT, _UPSTREAM, _DOWNSTREAM = 0, 4, 5, 6
_EXPRESS, _EXTENDED = 0x40, 0x100
_GEN_5 = 5
_ACS_ON = 0x001D
"""Source validation, request and completion redirection and upstream forwarding, as Linux sets."""


def write_tree(
    folder: Path, machine: Description, modes: Mapping[str, str], arguments: Sequence[str]
) -> None:
    """Write a machine's PCI devices as sysfs shows them.

    `modes` has each port's mode, by PCI address. `arguments` are the kernel's.
    """
    (folder / "devices").mkdir(parents=True)
    vpd = {port.address: port.vpd for port in machine.ports if port.vpd}
    for function, kind in _endpoints(machine, modes):
        path = folder / f"pci{(function.bridges or [function.address])[0][:7]}"
        for depth, address in enumerate(function.bridges):
            path /= address
            if not (folder / "devices" / address).exists():
                role = _ROOT_PORT if not depth else _UPSTREAM if depth % 2 else _DOWNSTREAM
                chip = "1000:c030" if depth else "8086:352a"
                bridge = Function(address=address, bridges=[], id=chip, numa=function.numa)
                _write_function(folder, path, bridge, _BRIDGE, role, arguments)
        path /= function.address
        _write_function(folder, path, function, kind, _ENDPOINT, arguments)
        if kind == _GPU and function.id.startswith("1002:"):  # as amdgpu_ras.c prints them
            (path / "ras").mkdir()
            (path / "ras/umc_err_count").write_text("ue: 0\nce: 0\nde: 0\n")
            (path / "ras/gfx_err_count").write_text("ue: 0\nce: 0\n")
        if function.address in vpd:
            (path / "vpd").write_bytes(_vpd(vpd[function.address]))
        if function.address in modes:
            (path / "sriov_numvfs").write_text("0\n")
            (path / "sriov_totalvfs").write_text("16\n")


def _endpoints(machine: Description, modes: Mapping[str, str]) -> Iterator[tuple[Function, int]]:
    yield from ((gpu, _GPU) for gpu in machine.gpus)
    yield from ((switch, _OTHER_BRIDGE) for switch in machine.nvswitches)
    yield from ((port, _NIC[modes[port.address]]) for port in machine.ports)
    yield from ((disk.pci, _NVME) for disk in machine.disks if disk.pci)


def _write_function(
    folder: Path, path: Path, function: Function, kind: int, role: int, arguments: Sequence[str]
) -> None:
    vendor, device = function.id.split(":")
    files = {
        "vendor": f"0x{vendor}",
        "device": f"0x{device}",
        "class": f"0x{kind:06x}",
        "numa_node": function.numa,
        "irq": 0,
        "current_link_width": function.width,
        "max_link_width": function.width,
        "resource": "\n".join([" ".join(["0x" + "0" * 16] * 3)] * 7),
    }
    path.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (path / name).write_text(f"{value}\n")
    (path / "config").write_bytes(_configuration(function, kind, role))
    (folder / "devices" / function.address).symlink_to(".." / path.relative_to(folder))
    if not {"intel_iommu=off", "amd_iommu=off", "iommu=off"} & set(arguments):
        passes = {"iommu=pt", "iommu.passthrough=1"} & set(arguments)
        (path / "iommu_group").mkdir()
        (path / "iommu_group/type").write_text("identity\n" if passes else "DMA-FQ\n")


def _configuration(function: Function, kind: int, role: int) -> bytes:
    space = bytearray(4096)
    vendor, device = (int(part, 16) for part in function.id.split(":"))
    has_capabilities, link = 0x10, function.width << 4 | _GEN_5
    struct.pack_into("<HHHHI", space, 0, vendor, device, 0x6, has_capabilities, kind << 8)
    space[0x0E], space[0x34] = kind == _BRIDGE, _EXPRESS
    struct.pack_into("<BBH8xI2xH", space, _EXPRESS, 0x10, 0, role << 4 | 2, link, link)
    if role in (_ROOT_PORT, _DOWNSTREAM):
        struct.pack_into("<HHHH", space, _EXTENDED, 0x000D, 1, 0x001F, _ACS_ON)
    return bytes(space)


def _vpd(keywords: Mapping[str, str]) -> bytes:
    """Encode vital product data. The keyword ID is the product's name, which has its own tag."""

    def resource(tag: int, data: bytes) -> bytes:
        return struct.pack("<BH", tag, len(data)) + data

    fields = b"".join(
        key.encode() + bytes([len(text)]) + text.encode()
        for key, text in keywords.items()
        if key != "ID"
    )
    name = resource(0x82, keywords.get("ID", "").encode())
    summed = (name + resource(0x90, fields + b"RV\1\0"))[:-1]
    return summed + bytes([-sum(summed) % 256, 0x78])
