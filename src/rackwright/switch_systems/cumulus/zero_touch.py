"""The script that a new Cumulus Linux switch fetches and runs."""

from rackwright.plan.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.switch_systems.cumulus.push import patch


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    return {f"{switch.name}.sh": fill("ztp/cumulus.sh.j2", patch=patch(switch), key=key)}
