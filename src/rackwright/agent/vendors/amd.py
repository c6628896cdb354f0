"""AMD GPUs and their driver."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import LIKE_PEERS, Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers import rocm_smi
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown, joined, known, matching
from rackwright.agent.vendor import NodeVendor, Partitions, Release

NEEDS = Needs({"rocm-smi": rocm_smi.COMMAND})
_FIRST_RELEASES = {"debian-12": "6.3.1", "ubuntu-24.04": "6.2"}
"""From ROCm's compatibility matrix. Those for Debian 13 are from AMD's release notes."""


def _extra_partitions(facts: Facts) -> int:
    report = rocm_smi.read_report(facts)
    return sum(gpu.partitions - 1 for gpu in report.gpus) + len(report.unread)


VENDOR = NodeVendor(
    resource="amd.com/gpu",
    pci_vendor="1002",
    hardware_faults="amd|amdgpu",
    node_keys=r"amd\.com/(gpu|[a-z]px_nps)",
    partitions=Partitions(r"amd\.com/(gpu|[a-z]px_nps\d+)", NEEDS, _extra_partitions),
    held_packages="amdgpu-dkms",
    package_prefixes="amdgpu",
    releases={
        "amdgpu": Release(
            "AMD's driver", "software.amd.driver", _FIRST_RELEASES | {"debian-13": "30.10.2"}
        ),
        "rocm": Release("ROCm", "software.amd.rocm", _FIRST_RELEASES | {"debian-13": "7.0.2"}),
    },
    process_paths="/sys/class/kfd/kfd/proc/*",
    order=20,
)


def _needs(state: NodeState) -> Needs | None:
    amd = state.gpus and state.gpus.vendor == "amd"
    return NEEDS if amd else None


@check("amd-inventory", _needs, "amd_driver", adopted=True, fences=True)
def inventory(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The number and model of AMD GPUs. A GPU counts once, however it is partitioned."""
    assert state.gpus
    report = rocm_smi.read_report(facts)
    count, unread = len(report.gpus), ", ".join(report.unread)
    # A further partition need not give its address, so that matters only if GPUs are missing.
    doubt = Unknown(f"{count}, and no address for {unread}")
    yield "GPUs", state.gpus.count, doubt if unread and count < state.gpus.count else count
    # The name comes from the machine's PCI database: "Aqua Vanjaram [Instinct MI300X]" is one.
    models = [name.split()[-1] for name in state.gpus.names]
    for gpu in report.gpus:
        if not any(model in (gpu.name or "").replace("]", " ").split() for model in models):
            # A database that lacks the model gives its number, or a name such as "AMD Radeon".
            name = matching(r".*\b(MI|RX ?|[VW])\d{2,}.*", gpu.name)
            yield f"GPU {gpu.bus}", " or ".join(state.gpus.names), name


@check("amd-versions", _needs, adopted=True)
def versions(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """AMD's driver and VBIOS are its peers', and its memory that of peers partitioned alike.

    The module's version is not the release's, so nodes are compared with each other.
    """
    report = rocm_smi.read_report(facts)
    yield "driver version", LIKE_PEERS, matching(r"\d.*", report.driver)
    yield "VBIOS", LIKE_PEERS, joined(sorted({gpu.vbios for gpu in report.gpus}, key=str))
    for partitions in sorted({gpu.partitions for gpu in report.gpus}):
        least = min(gpu.memory_mib or 0 for gpu in report.gpus if gpu.partitions == partitions)
        subject = "GPU memory" if partitions == 1 else f"memory of 1 partition in {partitions}"
        yield subject, LIKE_PEERS, known(f"{least} MiB" if least else None)


def _counter_needs(state: NodeState) -> Needs | None:
    needs = _needs(state)
    return needs and Needs({"amdgpu ras": rocm_smi.COUNTERS, **needs.commands})


@check("amd-ecc", _counter_needs, adopted=True, fences=True)
def ecc(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """No AMD GPU has had an uncorrectable error since the driver loaded.

    A model with ECC must count its memory's errors, unless it is a virtual function, whose host
    does. A GPU that the driver has lost is a fault of `amd-inventory`.
    """
    assert state.gpus
    # grep exits 2 because a driver has only one of the two families of files.
    counters = rocm_smi.parse_counters(facts.output("amdgpu ras", statuses=(0, 1, 2)))
    for bus, blocks in counters.items():
        for block, errors in blocks.items():
            yield f"GPU {bus} uncorrectable errors in {block}", 0, errors
    counting = {bus.lower() for bus, blocks in counters.items() if "umc" in blocks}
    if state.gpus.ecc is None:
        yield "GPUs that count memory errors", LIKE_PEERS, len(counting)
    elif state.gpus.ecc and len(counting) < state.gpus.count:
        for gpu in rocm_smi.read_report(facts).gpus:
            if gpu.bus.lower() not in counting and not re.search(r"\bVF\b", gpu.name or ""):
                yield f"GPU {gpu.bus} uncorrectable errors in umc", 0, Unknown("no counter")
