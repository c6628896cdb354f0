"""The script that installs the configuration on a Linux switch."""

from rackwright.plan.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.switch_systems.frr.config import config, ports


def installer(switch: SwitchState, key: str | None = None) -> str:
    parts = {"config": config(switch), "ports": ports(switch)}
    return fill("ztp/frr.sh.j2", s=switch, key=key, **parts)


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    return {f"{switch.name}.sh": installer(switch, key)}
