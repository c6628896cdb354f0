"""Reads a SONiC switch's version, BGP sessions and links."""

import re

from rackwright.render.nos import Shell
from rackwright.render.nos.status import Link, Session, frr_hold_time, frr_sessions, understanding


def version(shell: Shell) -> str:
    """Return the build version in sonic_version.yml."""
    output = shell("cat /etc/sonic/sonic_version.yml")
    with understanding("version of SONiC"):
        return str(re.findall(r"^build_version: *'?([^'\s]+)", output, re.MULTILINE)[0])


def sessions(shell: Shell) -> list[Session]:
    """Return the BGP sessions of every VRF, from vtysh."""
    return frr_sessions(shell, "sudo -n vtysh")


def hold_time(shell: Shell) -> int:
    """Return the longest hold time of the established BGP sessions, in seconds."""
    return frr_hold_time(shell, "sudo -n vtysh")


def links(shell: Shell) -> list[Link]:
    """Return each row of `show interfaces status` as a link."""
    lines = shell("show interfaces status").splitlines()
    with understanding("list of links"):
        rule = [line.startswith("---") for line in lines].index(True)
        # A cell may hold spaces, so the rule under the headings gives the columns.
        columns = [slice(*dashes.span()) for dashes in re.finditer("-+", lines[rule])]
        rows = [
            {lines[rule - 1][column].strip(): line[column].strip() for column in columns}
            for line in lines[rule + 1 :]
            if line.strip()
        ]
        return [Link(row["Interface"], row["Admin"] == "up", row["Oper"] == "up") for row in rows]
