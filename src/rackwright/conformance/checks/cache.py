"""Cache disks are mounted, and will be again after a reboot."""

import re
from collections.abc import Iterator

from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.parsers import settings
from rackwright.plan.node_state import NodeState

_MOUNTS, _FSTAB = "/proc/self/mountinfo", "/etc/fstab"
_PARTITION = re.compile(r"/dev/((nvme\d+n|loop)\d+p|[sv]d[a-z]+)\d+")


def _needs(state: NodeState) -> Needs | None:
    return Needs(files=[_MOUNTS, _FSTAB], links=state.cache.disks) if state.cache else None


@check("cache-mount", _needs)
def mounted(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    assert state.cache
    disks: set[str] = set()
    for pattern in state.cache.disks:
        found = {disk for disk in facts.targets(pattern) if not _PARTITION.fullmatch(disk)}
        yield pattern, "a disk", "a disk" if found else None
        disks |= found
    mounts = settings.mounts(facts.file(_MOUNTS) or "")
    saved = settings.fstab(facts.file(_FSTAB) or "")
    for index in range(len(disks)):
        path = f"{state.cache.mount}/{index}"
        source = mounts.get(path, "not mounted")
        yield path, "a cache disk", "a cache disk" if source in disks else source
        entry = saved.get(path)
        yield f"{path} in fstab", "a UUID", "a UUID" if str(entry).startswith("UUID=") else entry
