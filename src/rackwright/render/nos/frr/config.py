"""FRR's configuration, and the script for the ports."""

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.render.nos.headroom import headroom


def config(switch: SwitchState) -> str:
    """Return frr.conf, with the spec's `extra` lines at its end."""
    extra = "".join(f"!\n{lines}\n" for lines in switch.settings.filled_extra())
    return fill("switches/frr.conf.j2", s=switch) + extra


def ports(switch: SwitchState) -> str:
    """Return the script that makes the kernel's settings for the switch's ports."""
    return fill("switches/frr-ports.sh.j2", s=switch, headroom=headroom)
