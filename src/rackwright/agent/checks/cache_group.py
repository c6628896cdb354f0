"""The node's part in its cluster's cache group is as planned, and works."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers import settings
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.node import NodeState

CLIENT = ("python3", "-IB", "/usr/local/lib/rackwright/rackwright_cache_client.py")
_UNIT, _STATUS, _MOUNTS = "cache-group", "the cache group's status", "/proc/self/mountinfo"


def _service_needs(state: NodeState) -> Needs | None:
    return Needs(ask_about(_UNIT)) if state.cache_group else None


@check("cache-group-service", _service_needs, "cache_group")
def service(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The cache group's service is running."""
    yield from is_running(_UNIT, facts)


def _status_needs(state: NodeState) -> Needs | None:
    return Needs({_STATUS: [*CLIENT, "status"]}, [_MOUNTS]) if state.cache_group else None


@check("cache-group", _status_needs)
def group(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The client reads through a proxy that knows the planned members, and reaches them and the
    bucket. A member gives its disks, and refuses a request without the key."""
    assert state.cache_group
    planned, status = state.cache_group, facts.json(_STATUS)
    is_current = status["members"] == hashlib.sha256(planned.members.encode()).hexdigest()
    yield "the proxy's members", "as planned", "as planned" if is_current else "others"
    yield "the client's way", "the group", "the group" if status["store"] else "not the group"
    yield "a member, through the proxy", "HTTP 204", status["group"]
    yield "the bucket, through the proxy", "HTTP 200", status["bucket"]
    if share := planned.share:
        yield "a request without the key", "HTTP 421", status["stranger"]
        points = settings.mount_types(settings.mount_table(facts.required(_MOUNTS)))
        disks = [path for path in points if path.rpartition("/")[0] == share.mount]
        yield "the member's disks", " ".join(sorted(disks)), " ".join(sorted(status["disks"]))
        if share.size:
            is_whole = 0 <= share.size - status["size"] <= len(disks)  # each disk's is rounded down
            yield "the member's bytes", share.size, share.size if is_whole else status["size"]
