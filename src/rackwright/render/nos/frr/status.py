"""Reads a Linux switch's version of FRR, and its BGP sessions."""

import re

from rackwright.render.nos import Shell
from rackwright.render.nos.frr.root import AS_ROOT
from rackwright.render.nos.status import Session, frr_hold_time, frr_sessions, understanding


def version(shell: Shell) -> str:
    output = shell("/usr/lib/frr/zebra --version")
    with understanding("version of FRR"):
        return str(re.findall(r"^zebra version (\S+)", output, re.MULTILINE)[0])


def sessions(shell: Shell) -> list[Session]:
    return frr_sessions(shell, f"{AS_ROOT}vtysh")


def hold_time(shell: Shell) -> int:
    return frr_hold_time(shell, f"{AS_ROOT}vtysh")
