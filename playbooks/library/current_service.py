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
  wanted:
    description: Whether it should run at all. One that should not is stopped and disabled.
    type: bool
    default: true
  restart:
    description: Restart it although its files are the same, because what it set up has drifted.
    type: bool
    default: false
  reload:
    description: Whether systemd may be reloaded. Otherwise a changed unit waits for the next boot.
    type: bool
    default: true
"""

STAMPS = Path("/var/lib/rackwright/started")


def steps_for(unit: dict[str, str], name: str, stale: bool, units_changed: bool) -> list[list[str]]:
    """Return the systemctl commands that leave a unit enabled, running and up to date."""
    steps = []
    if unit.get("NeedDaemonReload") == "yes" and units_changed:
        steps.append(["daemon-reload"])
    if unit.get("UnitFileState") not in ("enabled", "enabled-runtime", "static"):
        steps.append(["enable", name])
    # A unit whose condition fails, such as one for bare metal in a VM, is as it should be.
    passed_over = unit.get("ConditionResult") == "no" and unit.get("ConditionTimestamp")
    if stale or (unit.get("ActiveState") != "active" and not passed_over):
        steps += [["reset-failed", name]] if unit.get("ActiveState") == "failed" else []
        steps.append(["restart", name])
    return steps


def run_steps(module: AnsibleModule, name: str, steps: list[list[str]]) -> None:
    """Run each step with systemctl, and fail with the end of the unit's log if one fails."""
    for step in steps:
        status, _, err = module.run_command(["systemctl", *step])
        if status:
            log = module.run_command(["journalctl", "-n", "10", "-o", "cat", "-u", name])[1]
            module.fail_json(msg=f"systemctl {' '.join(step)}: {err.strip()}\n{log}")


def watch_command(module: AnsibleModule, name: str, patterns: list[str]) -> str:
    """Return a command whose output changes when the unit's state or its files do."""
    watch = f"systemctl show --property=ActiveState,UnitFileState {name}"
    if module.params["wanted"] and not module.run_command(["systemctl", "is-active", name])[0]:
        watch += f" && systemctl is-active {name}"
    if patterns:  # a file may rightly be absent, and a watch that fails runs the role every time
        watch += f" && {{ stat -Lc '%n %s %Y' {' '.join(patterns)} || true; }}"
    return watch


def main() -> None:
    """Run the module, which starts, restarts or stops the unit as needed."""
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "files": {"type": "list", "elements": "str", "default": []},
            "wanted": {"type": "bool", "default": True},
            "restart": {"type": "bool", "default": False},
            "reload": {"type": "bool", "default": True},
        },
        supports_check_mode=True,
    )
    name, patterns = module.params["name"], module.params["files"]
    paths = sorted(path for pattern in patterns for path in glob.glob(pattern))
    sums = [(path, hashlib.sha256(Path(path).read_bytes()).hexdigest()) for path in paths]
    digest, stamp = hashlib.sha256(repr(sums).encode()).hexdigest(), STAMPS / name
    stale = bool(patterns) and (not stamp.exists() or stamp.read_text() != digest)

    asked = "ActiveState,UnitFileState,NeedDaemonReload,ConditionResult,ConditionTimestamp"
    asked += ",DropInPaths"
    shown = module.run_command(["systemctl", "show", f"--property={asked}", name])[1]
    unit = dict(line.split("=", 1) for line in shown.splitlines())
    # systemd does not notice a folder of drop-ins that was made after it last read its units.
    drop_ins = {path for path in paths if path.startswith("/etc/systemd/system/") and ".d/" in path}
    if drop_ins - set(unit.get("DropInPaths", "").split()):
        unit["NeedDaemonReload"] = "yes"
    if module.params["wanted"]:
        units_changed = stale and any(path.startswith("/etc/systemd/") for path in paths)
        units_changed = units_changed and module.params["reload"]
        steps = steps_for(unit, name, stale or module.params["restart"], units_changed)
    else:
        on = unit.get("ActiveState") == "active" or unit.get("UnitFileState") == "enabled"
        steps = [["disable", "--now", name]] if on else []
    if steps and not module.check_mode:
        run_steps(module, name, steps)
        STAMPS.mkdir(parents=True, exist_ok=True)
        stamp.write_text(digest)
    watch = watch_command(module, name, patterns if paths else [])
    module.exit_json(changed=bool(steps), steps=[" ".join(step) for step in steps], watch=[watch])


if __name__ == "__main__":
    main()
