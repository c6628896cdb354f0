"""Cache disks are mounted, and will be again after a reboot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rackwright.agent import disks
from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers import settings
from rackwright.agent.state.node import NodeState

_MOUNTS, _FSTAB, _ARRAYS = "/proc/self/mountinfo", "/etc/fstab", "/proc/mdstat"


def _needs(state: NodeState) -> Needs | None:
    if not state.cache:
        return None
    needs = disks.needs(state.cache)
    return replace(needs, files=[*needs.files, _MOUNTS, _FSTAB, _ARRAYS])


@check("cache-disks", _needs, "cache_disks")
def present(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The cache disks are there."""
    assert state.cache
    yield "cache disks", "as planned", disks.choose(state.cache, facts).shortfall or "as planned"


@check("cache-mount", _needs, "cache_disks")
def mounted(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Their array, and mounts that are writable and saved by UUID."""
    assert state.cache
    devices, what = set(disks.choose(state.cache, facts).paths), "a cache disk"
    count = len(devices)
    if state.cache.raid and devices:
        arrays = settings.stripes(facts.file(_ARRAYS) or "")
        devices = {array for array, members in arrays.items() if members == devices}
        count, what = 1, "RAID 0 across the cache disks"
    table = settings.mount_table(facts.required(_MOUNTS))
    mounts, saved = settings.mounts(table), settings.fstab(facts.file(_FSTAB) or "")
    for path in (f"{state.cache.mount}/{index}" for index in range(count)):
        source = mounts.get(path, "not mounted")
        yield path, what, what if source in devices else source
        if path in settings.read_only(table):
            yield path, "writable", "read-only"
        entry = saved.get(path)
        yield f"{path} in fstab", "a UUID", "a UUID" if str(entry).startswith("UUID=") else entry
