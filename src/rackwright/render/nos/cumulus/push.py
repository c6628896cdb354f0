"""Compares a Cumulus Linux switch with its configuration, and changes it."""

import re

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell
from rackwright.render.nos.cumulus import revision
from rackwright.render.nos.cumulus.config import document
from rackwright.render.nos.cumulus.owned import unset, wanted
from rackwright.render.nos.cumulus.status import applied
from rackwright.render.nos.timed import TimedChange


def _edits(switch: SwitchState, shell: Shell) -> list[revision.Edit]:
    """Return two patches, to unset and to set, since NVUE keeps no order within one patch."""
    current = applied(shell)
    documents = document(unset=unset(switch, current)), document(set=wanted(switch, current))
    return [revision.patch(text) for text in documents]


def diff(switch: SwitchState, shell: Shell) -> str:
    """Return NVUE's difference between the applied and the planned configuration."""
    return revision.difference(shell, _edits(switch, shell))


def stage(switch: SwitchState, shell: Shell) -> TimedChange:
    """Put the planned configuration into a new revision, and return it as a change to start."""
    return revision.staged(shell, _edits(switch, shell))


def is_blank(shell: Shell) -> bool:
    """Return whether every front port is disabled, which is how Cumulus Linux starts."""
    ports = re.findall(r"^\d+: swp\S+ <(\S*)>", shell("ip -oneline link"), re.MULTILINE)
    return bool(ports) and not any("UP" in flags.split(",") for flags in ports)
