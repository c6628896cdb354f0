"""The files that SONiC's ZTP service fetches for a new switch."""

from typing import Any

from rackwright.plan.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.switch_systems.sonic.config import config, dump


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    base, name = url or "http://ZERO_TOUCH_URL", switch.name
    source = {
        "source": f"{base}/{name}.config_db.json",
        "destination": "/etc/sonic/config_db.json",
    }
    steps: dict[str, Any] = {"02-configdb-json": {"url": source, "clear-config": False}}
    files = {f"{name}.config_db.json": config(switch)}
    if key:
        steps["01-provisioning-script"] = {"plugin": {"url": f"{base}/{name}.key.sh"}}
        files[f"{name}.key.sh"] = fill("ztp/sonic-key.sh.j2", key=key)
    return {f"{name}.json": dump({"ztp": steps})} | files
