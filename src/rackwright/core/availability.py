"""Which of the vendors' releases exist for each operating system."""

import re
from collections.abc import Iterator, Mapping

from rackwright.core.systems import System

_FIRST_RELEASES = {
    # NVIDIA/cuda-repo-management#38, NVIDIA's DOCA downloads, and AMD's release notes.
    "debian-13": {"nvidia": "590", "doca": "3.2.1", "amdgpu": "30.10.2", "rocm": "7.0.2"},
    # ROCm's compatibility matrix.
    "debian-12": {"amdgpu": "6.3.1", "rocm": "6.3.1"},
    "ubuntu-24.04": {"amdgpu": "6.2", "rocm": "6.2"},
}
_KEYS = {
    "nvidia": ("NVIDIA's driver", "software.nvidia.driver"),
    "doca": ("DOCA", "software.rdma.doca"),
    "amdgpu": ("AMD's driver", "software.amd.driver"),
    "rocm": ("ROCm", "software.amd.rocm"),
}


def numbers(version: str) -> tuple[int, ...]:
    """Return a version's numbers, for comparing: `6.8.0-85-generic` gives (6, 8, 0, 85)."""
    leading = re.match(r"[\d.-]*", version)
    return tuple(map(int, re.findall(r"\d+", leading[0] if leading else "")))


def unpublished(system: System, vendors: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Each release that its vendor does not offer: what it is, the release, and the cure."""
    for vendor, first in _FIRST_RELEASES.get(system.name, {}).items():
        if vendor in vendors and numbers(vendors[vendor]) < numbers(first):
            name, key = _KEYS[vendor]
            yield f"{name} for {system.name}", vendors[vendor], f"{first} or newer in {key}"


def kernel_is_too_old(system: System, release: str, first_kernel: str) -> bool:
    """Red Hat backports to one kernel series for ten years, so its number says nothing."""
    return system.apt and numbers(release) < numbers(first_kernel)
