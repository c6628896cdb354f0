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
    """Return whether the switch still has the factory's configuration.

    The factory's sample has ports up and BGP neighbours, none of which ever answers.
    """
    try:
        current = json.loads(shell(READ))
        name = current["DEVICE_METADATA"]["localhost"]["hostname"]
    except (ValueError, LookupError, TypeError):
        return False
    if name != "sonic" or any(map(current.get, ("VLAN", "PORTCHANNEL", "STATIC_ROUTE"))):
        return False
    return "Established" not in shell("sudo -n vtysh -c 'show bgp summary json'")


def _current_and_wanted(switch: SwitchState, shell: Shell) -> tuple[Tables, Tables]:
    current = parse(shell(READ))
    return current, merged(switch, current)


def diff(switch: SwitchState, shell: Shell) -> str:
    """Return how the switch's config_db, EVPN unit and users differ from the plan."""
    current, wanted = _current_and_wanted(switch, shell)
    parts = (
        difference(current, wanted),
        evpn.diff(wanted, shell),
        accounts.diff(switch.settings, shell),
    )
    return "\n".join(filter(None, parts))


def stage(switch: SwitchState, shell: Shell) -> TimedChange:
    """Return the change to the planned config_db, which sets the users once it is confirmed."""
    current, wanted = _current_and_wanted(switch, shell)
    marks = marks_of(switch.settings)
    return guarded(shell, current, wanted, marks, then=accounts.script(switch.settings))
