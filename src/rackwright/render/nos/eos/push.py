"""Compares an EOS switch with its configuration, and changes it."""

import re

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell
from rackwright.render.nos.eos.owned import commands
from rackwright.render.nos.eos.session import TimedSession, difference
from rackwright.render.nos.timed import TimedChange

_SHOW_RUNNING = "enable\nterminal length 0\nshow running-config\n"
_CONFIGURED = re.compile(r"^(hostname |router |vlan \d|interface Ethernet\S*\r?\n +\S)", re.M)


def diff(switch: SwitchState, shell: Shell) -> str:
    """Return EOS's difference between the running and the planned configuration."""
    return difference(shell, commands(switch, shell("", _SHOW_RUNNING)))


def stage(switch: SwitchState, shell: Shell) -> TimedChange:
    """Return a session with the planned configuration, which the switch gets when it is started."""
    return TimedSession(shell, commands(switch, shell("", _SHOW_RUNNING)))


def is_blank(shell: Shell) -> bool:
    """Return whether the switch has no name, routing or VLAN, and no setting on a front port."""
    running = shell("", _SHOW_RUNNING)
    is_whole = re.search(r"^end\s*$", running, re.MULTILINE)
    return bool(is_whole) and not _CONFIGURED.search(running)
