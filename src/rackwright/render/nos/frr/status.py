"""Reads a Linux switch's version of FRR, and its BGP sessions."""

import re

from rackwright.render.nos import Shell
from rackwright.render.nos.frr.root import AS_ROOT
from rackwright.render.nos.status import Session, frr_hold_time, frr_sessions, understanding


def version(shell: Shell) -> str:
    """Return the version of FRR that the switch has installed."""
    output = shell("/usr/lib/frr/zebra --version")
    with understanding("version of FRR"):
        return str(re.findall(r"^zebra version (\S+)", output, re.MULTILINE)[0])


def sessions(shell: Shell) -> list[Session]:
    """Return the BGP sessions of every VRF, from vtysh."""
    return frr_sessions(shell, f"{AS_ROOT}vtysh")


def hold_time(shell: Shell) -> int:
    """Return the longest hold time of the established BGP sessions, in seconds."""
    return frr_hold_time(shell, f"{AS_ROOT}vtysh")
