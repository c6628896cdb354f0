"""A change is staged in a configuration session, which works out the difference."""

import re
import secrets

from rackwright.errors import StepFailedError
from rackwright.plan.switch_state import SwitchState
from rackwright.switch_systems import Shell
from rackwright.switch_systems.eos.owned import commands

_SHOW_RUNNING = "enable\nterminal length 0\nshow running-config\n"
_CONFIGURED = re.compile(r"^(hostname |router |vlan \d|interface Ethernet\S*\r?\n +\S)", re.M)


def _session(switch: SwitchState, shell: Shell, *ending: str) -> str:
    running = shell("", _SHOW_RUNNING)
    start = [
        "enable",
        "terminal length 0",
        f"configure session rackwright-{secrets.token_hex(4)}",
    ]
    said = shell("", "\n".join([*start, *commands(switch, running), *ending, ""]))
    if errors := re.findall(r"^(?:> .*\n)?% .*", said, re.MULTILINE):
        raise StepFailedError("\n".join([f"{switch.name} refused the configuration:", *errors]))
    return said


def diff(switch: SwitchState, shell: Shell) -> str:
    said = _session(switch, shell, "show session-config diffs", "abort")
    start = said.find("--- system:/running-config")
    return said[start:].strip() if start >= 0 else ""


def apply(switch: SwitchState, shell: Shell) -> None:
    _session(switch, shell, "commit", "write memory")


def is_blank(shell: Shell) -> bool:
    """It has no name, routing or VLAN, and no setting on a front port."""
    running = shell("", _SHOW_RUNNING)
    is_whole = re.search(r"^end\s*$", running, re.MULTILINE)
    return bool(is_whole) and not _CONFIGURED.search(running)
