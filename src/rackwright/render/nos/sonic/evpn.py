"""The one BGP command that SONiC's config_db cannot hold.

A VRF's routes reach the other leaves only with `advertise ipv4 unicast`. SONiC's YANG models have
no leaf for it, and a config_db with an unknown field can no longer be replaced or rolled back. So a
systemd unit gives FRR the command each time that the bgp container starts.
"""

import re
import shlex

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.render.nos import Shell, text_diff
from rackwright.render.nos.sonic.config import Tables, tables

_NAME = "rackwright-evpn.service"
_PATH = f"/etc/systemd/system/{_NAME}"
READ = f"cat {_PATH} 2>/dev/null || true"


def unit(switch: SwitchState) -> str:
    """Return the unit's text for a planned switch, which is empty if it needs none."""
    return unit_for(tables(switch))


def unit_for(db: Tables) -> str:
    """Return the text of the unit that goes with a config_db, which is empty if it needs none."""
    routers = [
        f"router bgp {row['local_asn']} vrf {name}"
        for name, row in sorted(db.get("BGP_GLOBALS", {}).items())
        if re.fullmatch(r"Vrfpart\d+", name) and row.get("local_asn", "").isdecimal()
    ]
    return fill("switches/sonic-evpn.service.j2", routers=routers) if routers else ""


def diff(wanted: Tables, shell: Shell) -> str:
    """Return how the switch's unit for this command differs from the one that it needs.

    A new image of SONiC keeps the config_db, and loses the unit.
    """
    text = unit_for(wanted)
    return text and text_diff(_PATH, shell(READ), text)


def installer(text: str) -> str:
    """Return the commands, for root, that leave the switch with this unit or with none."""
    if not text:
        return f"if [ -e {_PATH} ]; then systemctl disable --now {_NAME}; rm {_PATH}; fi"
    steps = ("daemon-reload", f"enable {_NAME}", f"restart --no-block {_NAME}")
    write = f"printf %s {shlex.quote(text)} >{_PATH}"
    return "\n".join([write, *(f"systemctl {step}" for step in steps)])
