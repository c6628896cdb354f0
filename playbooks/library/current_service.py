"""Keeps a service enabled, running, and started from its present configuration."""

from __future__ import annotations

import glob
import hashlib
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: current_service
short_description: Run a systemd service, restarting it when its files have changed
description:
  - Takes the place of a handler. A handler is forgotten when a run is interrupted after the file
    was written; this compares the files with those of the last start.
  - Reloads systemd only when the unit needs it, since a reload can cut running containers off
    from their GPUs.
options:
  name:
    description: The unit.
    type: str
    required: true
  files:
    description: Patterns for the files that the service reads when it starts.
    type: list
    elements: str
    default: []
"""

STAMPS = Path("/var/lib/rackwright/started")


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "files": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    name = module.params["name"]
    paths = sorted(path for pattern in module.params["files"] for path in glob.glob(pattern))
    digest = hashlib.sha256(repr([(p, Path(p).read_bytes()) for p in paths]).encode()).hexdigest()
    stamp = STAMPS / name
    stale = bool(module.params["files"]) and (not stamp.exists() or stamp.read_text() != digest)

    show = ["systemctl", "show", "--property=ActiveState,UnitFileState,NeedDaemonReload", name]
    unit = dict(line.split("=", 1) for line in module.run_command(show)[1].splitlines())
    steps = []
    new_drop_in = stale and any(path.startswith("/etc/systemd/") for path in paths)
    if unit.get("NeedDaemonReload") == "yes" and new_drop_in:
        steps.append(["daemon-reload"])
    if unit.get("UnitFileState") not in ("enabled", "enabled-runtime", "static"):
        steps.append(["enable", name])
    if stale or unit.get("ActiveState") != "active":
        steps += [["reset-failed", name]] if unit.get("ActiveState") == "failed" else []
        steps.append(["restart", name])
    if steps and not module.check_mode:
        for step in steps:
            status, _, err = module.run_command(["systemctl", *step])
            if status:
                log = module.run_command(["journalctl", "-n", "10", "-o", "cat", "-u", name])[1]
                module.fail_json(msg=f"systemctl {' '.join(step)}: {err.strip()}\n{log}")
        STAMPS.mkdir(parents=True, exist_ok=True)
        stamp.write_text(digest)
    module.exit_json(changed=bool(steps), steps=[" ".join(step) for step in steps])


if __name__ == "__main__":
    main()
