"""Runs the bring-up playbook through ansible-runner, reporting as it goes."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ansible_runner

from rackwright import assets
from rackwright.errors import StepFailedError
from rackwright.plan import Node
from rackwright.progress import Progress, counted
from rackwright.project import Project


@dataclass(frozen=True)
class Permissions:
    """What bring-up may do only when it is told to."""

    wipe_disks: bool = False
    reboot: bool = False


@dataclass
class BringupResult:
    nodes: int
    changed: dict[str, list[str]] = field(default_factory=dict)
    """The tasks that changed something, by node."""
    failed: dict[str, str] = field(default_factory=dict)

    @property
    def changes(self) -> int:
        return sum(map(len, self.changed.values()))

    def summary(self) -> str:
        text = f"{counted(self.nodes, 'node')}, {counted(self.changes, 'change')}"
        return f"{text}, {len(self.failed)} failed" if self.failed else text

    def failure(self) -> StepFailedError:
        lines = [f"  {node}: {why}" for node, why in sorted(self.failed.items())]
        return StepFailedError("\n".join([f"Bring-up: {self.summary()}.", *lines]))


def bring_up(
    project: Project,
    nodes: Sequence[Node],
    progress: Progress,
    *,
    permissions: Permissions,
    dry_run: bool = False,
    tags: str | None = None,
) -> BringupResult:
    names = [node.name for node in nodes if node.state != "maintenance"]
    result = BringupResult(len(names))
    if not names:
        return result
    if not shutil.which("ssh"):
        raise StepFailedError("Bring-up needs an OpenSSH client, and there is no ssh on PATH.")
    listener = _Listener(result, progress)
    log = project.state("bringup.log")
    with tempfile.TemporaryDirectory(prefix="rackwright-") as work, log.open("w") as log_file:
        limit = Path(work, "limit")
        limit.write_text("\n".join(names))

        def on_event(event: dict[str, Any]) -> bool:
            if event.get("stdout"):
                log_file.write(event["stdout"] + "\n")
                log_file.flush()
            listener.take(event)
            return False  # tells ansible-runner not to store the event

        run = ansible_runner.run(
            private_data_dir=work,
            project_dir=str(assets.locate("playbooks")),
            playbook="bringup.yml",
            inventory=str(project.spec_path.absolute()),
            limit=f"@{limit}",
            tags=tags,
            cmdline="--check --diff" if dry_run else None,
            extravars={
                "cache_disks_wipe": permissions.wipe_disks,
                "nvidia_driver_allow_reboot": permissions.reboot,
            },
            envvars={
                "ANSIBLE_CONFIG": str(assets.locate("playbooks", "ansible.cfg")),
                "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
                "ANSIBLE_HOST_KEY_CHECKING": "True",  # ansible-runner would turn it off
                "ANSIBLE_NOCOLOR": "True",
            },
            event_handler=on_event,
            # Without a callback of ours, ansible-runner takes over SIGINT and SIGTERM for good.
            cancel_callback=lambda: False,
            suppress_env_files=True,
            quiet=True,
        )
    if run.rc and not result.failed:
        tail = "\n".join(log.read_text().splitlines()[-15:])
        raise StepFailedError(f"Ansible ended with status {run.rc}:\n{tail}")
    return result


class _Listener:
    def __init__(self, result: BringupResult, progress: Progress) -> None:
        self.result, self.progress, self.role = result, progress, ""

    def take(self, event: dict[str, Any]) -> None:
        kind, data = event.get("event"), event.get("event_data", {})
        host, task, outcome = data.get("host", ""), data.get("task", ""), data.get("res", {})
        if kind == "playbook_on_task_start" and data.get("role", self.role) != self.role:
            self.role = data["role"]
            self.progress(self.role)
        elif kind == "runner_on_ok" and outcome.get("changed"):
            self.result.changed.setdefault(host, []).append(task)
            self.progress(f"  {host}: {task}")
        elif kind == "playbook_on_stats":
            # The events of a task that handles a secret do not say whether it changed anything.
            for node, count in data.get("changed", {}).items():
                tasks = self.result.changed.setdefault(node, [])
                tasks += ["a task that handles a secret"] * (count - len(tasks))
        elif kind in ("runner_on_failed", "runner_on_unreachable") and not data.get(
            "ignore_errors"
        ):
            self.result.failed[host] = f"{task}: {_reason(outcome)}"
            self.progress(f"  {host} FAILED: {self.result.failed[host]}")


def _reason(outcome: dict[str, Any]) -> str:
    failed = next((item for item in outcome.get("results", ()) if item.get("failed")), outcome)
    said = [str(failed[key]).strip() for key in ("msg", "stderr", "censored") if failed.get(key)]
    return "\n    ".join(said)[-1500:] or "no reason given"
