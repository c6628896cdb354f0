"""Compares a SONiC switch with its configuration, and changes it."""

import json

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell, accounts
from rackwright.render.nos.sonic import evpn
from rackwright.render.nos.sonic.config import Tables
from rackwright.render.nos.sonic.owned import merged
from rackwright.render.nos.sonic.replacement import READ, difference, guarded, parse
from rackwright.render.nos.sonic.secret_rows import marks_of
from rackwright.render.nos.timed import TimedChange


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
