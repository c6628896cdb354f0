"""Compares a SONiC switch with its configuration, and changes it."""

import json

from rackwright.errors import StepFailedError
from rackwright.plan.switch_state import SwitchState
from rackwright.switch_systems import Shell, text_diff
from rackwright.switch_systems.sonic.config import Tables, dump
from rackwright.switch_systems.sonic.owned import merged

_READ = "sonic-cfggen -d --print-data"


def is_blank(shell: Shell) -> bool:
    """The factory's sample has ports up and BGP neighbours, none of which ever answers."""
    try:
        found = json.loads(shell(_READ))
        name = found["DEVICE_METADATA"]["localhost"]["hostname"]
    except (ValueError, LookupError, TypeError):
        return False
    if name != "sonic" or any(map(found.get, ("VLAN", "PORTCHANNEL", "STATIC_ROUTE"))):
        return False
    return "Established" not in shell("sudo -n vtysh -c 'show bgp summary json'")


def _found_and_wanted(switch: SwitchState, shell: Shell) -> tuple[Tables, Tables]:
    try:
        found: Tables = json.loads(shell(_READ))
    except ValueError:
        raise StepFailedError(f"{switch.name} did not print its config_db as JSON") from None
    return found, merged(switch, found)


def diff(switch: SwitchState, shell: Shell) -> str:
    found, wanted = _found_and_wanted(switch, shell)
    return text_diff("config_db", dump(found), dump(wanted))


def apply(switch: SwitchState, shell: Shell) -> None:
    _, wanted = _found_and_wanted(switch, shell)
    # `config replace` works out the smallest change, and restarts nothing that it need not.
    replace = 'f=$(mktemp) && cat >"$f" && sudo -n config replace "$f"; e=$?; rm "$f"'
    shell(f"{replace}; [ $e = 0 ] && sudo -n config save -y", dump(wanted))
