"""NVIDIA GPUs, their driver and Fabric Manager."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rackwright.agent.check import LIKE_PEERS, Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers import nvidia_smi
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown, joined, known, matching
from rackwright.agent.vendor import NodeVendor, Partitions, Release

MEMORY_TOLERANCE = 0.02
"""Drivers differ in how much they set aside."""
_ROLE, _UNIT, _MODULE = "nvidia_driver", "nvidia-fabricmanager", "/proc/driver/nvidia/version"
_NAME = r"(?!.*(Unknown|Error|Insufficient))\w[\w ()/.+-]*"
"""The driver puts the words of an error in place of a name that it cannot read."""


def _extra_mig_instances(facts: Facts) -> int:
    return sum(max(gpu.mig_instances - 1, 0) for gpu in nvidia_smi.read_report(facts).gpus)


VENDOR = NodeVendor(
    resource="nvidia.com/gpu",
    pci_vendor="10de",
    hardware_faults="s?xid|gpu",
    node_keys=r"nvidia\.com/(gpu|mig-)",
    partitions=Partitions(
        r"nvidia\.com/(gpu|mig-[^/]+?)(\.shared)?", nvidia_smi.NEEDS, _extra_mig_instances
    ),
    held_packages=r"(nvidia-open|cuda-drivers)(-\d+)?|nvidia-dkms-\d+.*"
    r"|nvidia-(open-)?kernel(-open)?-dkms|kmod-nvidia-.*dkms",
    package_prefixes="(kmod-)?nvidia|cuda-drivers",
    # From NVIDIA/cuda-repo-management#38.
    releases={"nvidia": Release("NVIDIA's driver", "software.nvidia.driver", {"debian-13": "590"})},
    process_command=f"if [ -e {_MODULE} ]; then "
    "nvidia-smi --query-compute-apps=pid --format=csv,noheader; fi",
    order=10,
)


def _report(state: NodeState) -> Needs | None:
    nvidia = state.gpus and state.gpus.vendor == "nvidia"
    return replace(nvidia_smi.NEEDS, files=[_MODULE]) if nvidia else None


def _gpus(facts: Facts) -> tuple[nvidia_smi.Gpu, ...]:
    return nvidia_smi.read_report(facts).gpus


@check("gpu-inventory", _report, _ROLE, adopted=True, fences=True)
def inventory(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The number and model of NVIDIA GPUs."""
    assert state.gpus
    yield "GPUs", state.gpus.count, len(_gpus(facts))
    for gpu in _gpus(facts):
        if gpu.name not in state.gpus.names:
            yield f"GPU {gpu.bus}", " or ".join(state.gpus.names), matching(_NAME, gpu.name)


@check("gpu-memory", _report, adopted=True)
def memory(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each GPU's memory is the catalogue's, or without a figure its peers'."""
    assert state.gpus
    planned = state.gpus.memory_mib
    for gpu in _gpus(facts):
        actual = f"{gpu.memory_mib} MiB" if gpu.memory_mib else Unknown()
        if planned is None:
            yield "GPU memory", LIKE_PEERS, actual
        elif abs((gpu.memory_mib or 0) - planned) > MEMORY_TOLERANCE * planned:
            yield f"GPU {gpu.bus} memory", f"{planned} MiB", actual


@check("gpu-driver", _report, _ROLE, adopted=True)
def driver(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The driver's version, pinned or its peers', and its open or proprietary modules."""
    assert state.gpus
    running = nvidia_smi.read_report(facts).driver
    yield "driver version", state.gpus.driver or LIKE_PEERS, known(running)
    if not state.adopted:
        kinds, banner = ("proprietary", "open"), facts.required(_MODULE)
        version, is_open = nvidia_smi.parse_module(banner)
        loaded = kinds[is_open] if version else Unknown(banner)
        yield "kernel modules", kinds[state.gpus.open_modules], loaded


@check("gpu-persistence", _report, _ROLE)
def persistence(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Persistence mode is on."""
    for gpu in _gpus(facts):
        words = {"Enabled": "on", "Disabled": "off"}
        yield (
            f"GPU {gpu.bus} persistence",
            "on",
            words.get(str(gpu.persistence), known(gpu.persistence)),
        )


@check("gpu-vbios", _report, adopted=True)
def vbios(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The VBIOS is its peers'."""
    versions = {matching(r"\w+(\.\w+)*", gpu.vbios) for gpu in _gpus(facts)}
    yield "VBIOS", LIKE_PEERS, joined(sorted(versions, key=str))


@check("gpu-pcie", _report, adopted=True, fences=True)
def pcie(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each GPU's PCIe width is the catalogue's, or without a figure its peers'.

    Not the generation, which drops at idle. A card such as the T4 is at home in 8 lanes too.
    """
    assert state.gpus
    if state.gpus.pcie_width is None:
        widths = sorted((gpu.width for gpu in _gpus(facts)), key=lambda w: str(w).zfill(3))
        yield "PCIe widths", LIKE_PEERS, joined(widths)
        return
    for gpu in _gpus(facts):
        yield f"GPU {gpu.bus} PCIe width", f"{state.gpus.pcie_width}x", known(gpu.width)


@check("gpu-ecc", _report, adopted=True, fences=True)
def ecc(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """ECC is on, with no uncorrected error since the driver loaded.

    Whether a model has ECC is for the catalogue to say. If it does not say, the peers do.
    """
    assert state.gpus
    for gpu in _gpus(facts):
        if state.gpus.ecc is None:
            yield "ECC", LIKE_PEERS, "supported" if gpu.ecc else "not supported"
        if state.gpus.ecc or (gpu.ecc and state.gpus.ecc is None):
            yield f"GPU {gpu.bus} ECC", "Enabled", known(gpu.ecc)
        if gpu.ecc == "Enabled" or gpu.uncorrected:
            yield f"GPU {gpu.bus} uncorrected errors", "0", known(gpu.uncorrected)
        if gpu.sram_threshold_exceeded:  # older drivers do not report it
            yield f"GPU {gpu.bus} SRAM over its limit", "No", gpu.sram_threshold_exceeded


@check("gpu-remap", _report, adopted=True, fences=True)
def remap(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """No remap, retirement, repair or reset is pending, and no remap or repair has failed.

    The catalogue says whether a model must report row remapping or page retirement. It reports
    neither in MIG mode or without ECC. The other values depend on the driver's version.
    """
    assert state.gpus
    for gpu in _gpus(facts):
        silent = gpu.mig_mode == "Enabled" or gpu.ecc == "Disabled"
        repair = None if silent else state.gpus.memory_repair
        for subject, reading, required in (
            ("remap pending", gpu.remap_pending, repair == "row-remapping"),
            ("remap failure", gpu.remap_failure, repair == "row-remapping"),
            ("retirement pending", gpu.retirement_pending, repair == "page-retirement"),
            ("repair pending", gpu.repair_pending, False),
            ("unrepairable memory", gpu.unrepairable_memory, False),
            ("reset required", gpu.reset_required, False),
        ):
            if reading or required:
                yield f"GPU {gpu.bus} {subject}", "No", known(reading)
        if gpu.recovery_action:
            yield f"GPU {gpu.bus} recovery action", "None", gpu.recovery_action


@check("gpu-mode", _report, adopted=True)
def mode(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each GPU is open to work: computing is not prohibited, and in MIG mode it has an instance."""
    for gpu in _gpus(facts):
        if gpu.compute_mode not in ("Default", "Exclusive_Process"):
            allowed = "Default or Exclusive_Process"
            yield f"GPU {gpu.bus} compute mode", allowed, known(gpu.compute_mode)
        if isinstance(gpu.mig_mode, Unknown):
            yield f"GPU {gpu.bus} MIG mode", "Enabled or Disabled", gpu.mig_mode
        if gpu.mig_mode == "Enabled" and not gpu.mig_instances:
            yield f"GPU {gpu.bus} MIG instances", "at least 1", 0


def _manager(state: NodeState) -> Needs | None:
    if not (state.gpus and state.gpus.fabric_manager):
        return None
    commands = {
        "nv-fabricmanager": ["nv-fabricmanager", "--version"],
        **ask_about(_UNIT),
        **nvidia_smi.NEEDS.commands,
    }
    return Needs(commands | ({"nvlsm": ["pgrep", "-x", "nvlsm"]} if state.gpus.nvlsm else {}))


@check("fabric-manager", _manager, _ROLE, fences=True)
def fabric_manager(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Fabric Manager and NVLSM run, at the driver's version, and the fabric is up."""
    assert state.gpus
    yield from is_running(_UNIT, facts)
    output = facts.output("nv-fabricmanager")
    version = re.search(r"\d+\.\d+(\.\d+)?", output)
    yield "Fabric Manager version", state.gpus.driver, version[0] if version else Unknown(output)
    if state.gpus.nvlsm:
        pids = matching(r"[\d\s]+", facts.output("nvlsm", statuses=(0, 1)))
        running = "running" if isinstance(pids, str) else pids
        yield "NVLSM", "running", "stopped" if facts.status("nvlsm") else running
    for gpu in _gpus(facts):
        if gpu.fabric_state or state.gpus.fabric_registration:
            yield f"GPU {gpu.bus} fabric", "Completed, Success", _registration(gpu)
        if gpu.fabric_health:  # only NVLink domains that span nodes have it
            yield f"GPU {gpu.bus} fabric health", "Healthy", gpu.fabric_health


def _registration(gpu: nvidia_smi.Gpu) -> str | Unknown:
    """Return a GPU's fabric state and status, as one text.

    The status is that of a completed registration: success, or the words of an error.
    """
    if gpu.fabric_state in ("In Progress", "Not Started"):
        return f"{gpu.fabric_state}, {gpu.fabric_status or 'N/A'}"
    return joined([gpu.fabric_state, matching(r"[A-Za-z][\w ()/.,-]*", gpu.fabric_status)])


def _modules(state: NodeState) -> dict[str, str]:
    """Map each GPUDirect module that the node needs to a file that shows it as loaded.

    dma-buf has no module of its own: `gpu-driver` sees that the open ones are loaded.
    """
    gpus = state.gpus
    wanted = {
        "nvidia_peermem": gpus and gpus.gpudirect == "peermem",
        "nvidia_fs": gpus and gpus.storage,
    }
    return {name: f"/sys/module/{name}/version" for name, needed in wanted.items() if needed}


@check("gpudirect", lambda s: Needs(files=[*_modules(s).values()]) if _modules(s) else None, _ROLE)
def gpudirect(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The peermem and GPUDirect Storage modules are loaded."""
    for name, path in _modules(state).items():
        yield name, "loaded", "loaded" if facts.file(path) else "not loaded"
