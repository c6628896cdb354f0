#!/usr/bin/python3 -IS
"""Multiplies each pod's limit of processes by its number of GPUs.

The kubelet gives every pod the same limit, which is that of one GPU. This only ever raises it.
Usage: process-limits RESOURCE PROCESSES_PER_GPU
"""

from __future__ import annotations

import json
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

ALLOCATIONS = Path("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint")
CGROUPS = Path("/sys/fs/cgroup")
MOST = 4 * 1024 * 1024
"""The kernel takes no higher limit."""


def gpus_by_pod(checkpoint: str, resource: str) -> dict[str, int]:
    """Map each pod's UID to its number of GPUs, from the kubelet's checkpoint.

    A container takes over the devices of the init containers, so each is counted once.
    """
    devices: dict[str, set[str]] = defaultdict(set)
    for entry in json.loads(checkpoint)["Data"]["PodDeviceEntries"] or ():
        if entry["ResourceName"] == resource:
            devices[entry["PodUID"]].update(*entry["DeviceIDs"].values())  # by NUMA node
    return {pod: len(ids) for pod, ids in devices.items()}


def limit_files(cgroups: Path, pod: str) -> list[Path]:
    """Return the files that may hold a pod's limit, in cgroup v2 or v1 and in any QoS class."""
    name = f"pod{pod.replace('-', '_')}.slice"
    slices = [f"kubepods-{name}"]
    slices += [f"kubepods-{c}.slice/kubepods-{c}-{name}" for c in ("burstable", "besteffort")]
    tops = (cgroups, cgroups / "pids")
    return [top / "kubepods.slice" / path / "pids.max" for top in tops for path in slices]


def raise_limits(cgroups: Path, gpus: dict[str, int], per_gpu: int) -> None:
    """Raise each pod's `pids.max` to `per_gpu` for each of its GPUs, where it is lower."""
    for pod, count in gpus.items():
        wanted = min(count * per_gpu, MOST)
        for path in limit_files(cgroups, pod):
            with suppress(OSError):  # the pod has not started yet, or has ended
                now = path.read_text().strip()
                if now != "max" and int(now) < wanted:
                    path.write_text(str(wanted))


def main() -> None:
    """Raise the pods' limits once a second, for ever."""
    resource, per_gpu = sys.argv[1], int(sys.argv[2])
    # Again and again: a pod's cgroup comes after its allocation, and a reload of systemd resets it.
    while True:
        with suppress(FileNotFoundError):
            raise_limits(CGROUPS, gpus_by_pod(ALLOCATIONS.read_text(), resource), per_gpu)
        time.sleep(1)


if __name__ == "__main__":
    main()
