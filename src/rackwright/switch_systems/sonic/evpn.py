"""The one BGP command that SONiC's config_db cannot hold.

A VRF's routes reach the other leaves only with `advertise ipv4 unicast`. SONiC's YANG models have
no leaf for it, and a config_db with an unknown field can no longer be replaced or rolled back. So a
systemd unit gives FRR the command each time that the bgp container starts.
"""

import shlex

from rackwright.plan.switch_state import SwitchState
from rackwright.render.jinja import fill

_NAME = "rackwright-evpn.service"
_PATH = f"/etc/systemd/system/{_NAME}"
READ = f"cat {_PATH} 2>/dev/null || true"


def unit(switch: SwitchState) -> str:
    """Return the unit's text, which is empty if the switch needs none."""
    needs_one = switch.evpn and switch.vrfs
    return fill("switches/sonic-evpn.service.j2", s=switch) if needs_one else ""


def installer(text: str) -> str:
    """Return the commands, for root, that leave the switch with this unit or with none."""
    if not text:
        return f"if [ -e {_PATH} ]; then systemctl disable --now {_NAME}; rm {_PATH}; fi"
    steps = ("daemon-reload", f"enable {_NAME}", f"restart --no-block {_NAME}")
    write = f"printf %s {shlex.quote(text)} >{_PATH}"
    return "\n".join([write, *(f"systemctl {step}" for step in steps)])
