"""The files that SONiC's ZTP service fetches for a new switch."""

import inspect
import json

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.render.nos import accounts
from rackwright.render.nos.first_boot import without_secrets
from rackwright.render.nos.sonic import evpn, merge, settings
from rackwright.render.nos.sonic.config import dump, tables

_MERGE = inspect.getsource(merge)


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    """Return a new switch's files by name.

    The logins come first, so that a push can finish the work if the rest fails.
    """
    switch, base = without_secrets(switch), url or "http://ZERO_TOUCH_URL"
    logins = fill("ztp/sonic-logins.sh.j2", key=key, accounts=accounts.script(switch.settings))
    config = fill(
        "ztp/sonic-config.py.j2",
        name=switch.name,
        merge=_MERGE,
        ours=repr(json.dumps(tables(switch))),
        settings=repr(json.dumps(settings.laid_over(switch, {}))),
        units=repr(evpn.installer(evpn.unit(switch))),
    )
    scripts = {f"{switch.name}.logins.sh": logins, f"{switch.name}.config.py": config}
    steps = {
        step: {"plugin": {"url": f"{base}/{name}"}, "halt-on-failure": True}
        for step, name in zip(("01-logins", "02-config"), scripts, strict=True)
    }
    return {f"{switch.name}.json": dump({"ztp": steps})} | scripts
