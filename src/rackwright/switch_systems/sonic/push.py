"""Compares a SONiC switch with its configuration, and changes it."""

import json

from rackwright.plan.switch_state import SwitchState
from rackwright.switch_systems import Shell, accounts
from rackwright.switch_systems.sonic import evpn
from rackwright.switch_systems.sonic.config import Tables
from rackwright.switch_systems.sonic.owned import merged
from rackwright.switch_systems.sonic.replacement import READ, difference, guarded, parse
from rackwright.switch_systems.sonic.secret_rows import marks_of
from rackwright.switch_systems.timed import TimedChange


def is_blank(shell: Shell) -> bool:
    """The factory's sample has ports up and BGP neighbours, none of which ever answers."""
    try:
        found = json.loads(shell(READ))
        name = found["DEVICE_METADATA"]["localhost"]["hostname"]
    except (ValueError, LookupError, TypeError):
        return False
    if name != "sonic" or any(map(found.get, ("VLAN", "PORTCHANNEL", "STATIC_ROUTE"))):
        return False
    return "Established" not in shell("sudo -n vtysh -c 'show bgp summary json'")


def _found_and_wanted(switch: SwitchState, shell: Shell) -> tuple[Tables, Tables]:
    found = parse(shell(READ))
    return found, merged(switch, found)


def diff(switch: SwitchState, shell: Shell) -> str:
    found, wanted = _found_and_wanted(switch, shell)
    parts = (
        difference(found, wanted),
        evpn.diff(wanted, shell),
        accounts.diff(switch.settings, shell),
    )
    return "\n".join(filter(None, parts))


def stage(switch: SwitchState, shell: Shell) -> TimedChange:
    found, wanted = _found_and_wanted(switch, shell)
    marks = marks_of(switch.settings)
    return guarded(shell, found, wanted, marks, then=accounts.script(switch.settings))
