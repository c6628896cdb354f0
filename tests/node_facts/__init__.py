"""What the probe brings back from a healthy node, written here in each tool's format.

Each module has `add`, which writes its area's facts, and `DRIFT`, which lists by pool the edits
that a check must catch: the check, where to edit, the good and the bad text, and what is reported.
"""

import importlib
import json
import pkgutil

from rackwright.agent.check import checks_for, needs_of

RUNNING = "ActiveState=active\nUnitFileState=enabled\n"
AREAS = [importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]


def healthy(state):
    found = {"commands": {}, "files": {}, "links": {}}
    for need in needs_of(state, checks_for(state)):
        units = [name for name, words in need.commands.items() if words[0] == "systemctl"]
        found["commands"] |= dict.fromkeys(units, RUNNING)
        found["links"] |= {pattern: [] for pattern in need.links}
    for area in AREAS:
        area.add(state, found["commands"], found["files"], found["links"])
    found["commands"] = {
        name: {"status": 0, "out": out if isinstance(out, str) else json.dumps(out), "err": ""}
        for name, out in found["commands"].items()
    }
    return found | {
        "hostname": f"{state.name}.example.com",
        "asked": [100, 101],
        "clock": [100.2, 100.8],
    }
