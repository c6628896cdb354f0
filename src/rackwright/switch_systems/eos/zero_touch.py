"""The start-up configuration that a new EOS switch fetches."""

from rackwright.plan.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.switch_systems.eos.config import config


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    return {f"{switch.name}.cfg": fill("ztp/eos.cfg.j2", config=config(switch), key=key)}
