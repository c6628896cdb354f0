"""The script that installs the configuration on a Linux switch."""

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.render.nos import accounts
from rackwright.render.nos.first_boot import without_secrets
from rackwright.render.nos.frr import settings
from rackwright.render.nos.frr.config import config, ports
from rackwright.render.nos.frr.owned import SETTINGS


def installer(switch: SwitchState, key: str | None = None, site: str = "") -> str:
    """Return the script that configures a switch. `site` is the site's part of FRR's file."""
    parts = {"config": config(switch) + site, "ports": ports(switch)}
    parts |= {"manifest": settings.manifest(switch.settings), "loader": settings.loader()}
    return fill("ztp/frr.sh.j2", s=switch, key=key, manifest_path=SETTINGS, **parts)


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    """Return the script that configures a new switch and its users, by file name."""
    switch = without_secrets(switch)
    return {f"{switch.name}.sh": installer(switch, key) + accounts.script(switch.settings)}
