"""The machine is the one that was meant, and its kernel settings hold."""

from collections.abc import Iterator

from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.plan.node_state import NodeState


def _path(setting: str) -> str:
    return "/proc/sys/" + setting.replace(".", "/")


@check("hostname", lambda state: Needs())
def hostname(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    yield "host name", state.name, facts.hostname.partition(".")[0]


@check("sysctl", lambda s: Needs(files=list(map(_path, s.sysctls))) if s.sysctls else None)
def sysctl(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    for setting, value in state.sysctls.items():
        found = facts.file(_path(setting))
        yield setting, " ".join(value.split()), found and " ".join(found.split())
