"""Runs a playbook through ansible-runner, reporting as it goes."""

import importlib.util
import json
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rackwright.core import assets
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.events import NodeFailed, RoleStarted, TaskChanged
from rackwright.core.progress import Event, Progress
from rackwright.project import Project

HOSTS_VARIABLE = "RACKWRIGHT_HOSTS"
"""Names a file of hosts. The inventory then works out only their state, and the control nodes'."""
_log = logging.getLogger(__name__)


@dataclass
class PlaybookResult:
    """What a playbook did. Each field is by host."""

    changed: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """The role and name of each task that changed something."""
    failed: dict[str, str] = field(default_factory=dict)
    watched: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """By role, the commands that its modules returned for the node's applied state."""

    def require_success(self) -> None:
        """Raise `StepFailedError` with each failed host's reason, if any has failed."""
        if self.failed:
            raise StepFailedError("\n".join(f"{host}: {why}" for host, why in self.failed.items()))


class Playbooks:
    def __init__(
        self, project: Project, progress: Progress, *, dry_run: bool = False, mitogen: bool = False
    ) -> None:
        if not shutil.which("ssh"):
            raise StepFailedError("This needs an OpenSSH client, and there is no ssh on PATH.")
        self.project, self.progress, self.dry_run, self._log_mode = project, progress, dry_run, "w"
        self.environment = {
            "ANSIBLE_CONFIG": str(assets.locate("playbooks", "ansible.cfg")),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "ANSIBLE_HOST_KEY_CHECKING": "True",  # ansible-runner would turn it off
            "ANSIBLE_NOCOLOR": "True",
        } | (_mitogen() if mitogen else {})

    def run(
        self, playbook: str, hosts: Sequence[str], variables: Mapping[str, object]
    ) -> PlaybookResult:
        """Run a playbook on these hosts, and return what changed and failed on each.

        A host's failure is in the result. `StepFailedError` means that Ansible itself has failed.
        """
        import ansible_runner

        listener, log = _Listener(self.progress), self.project.state("bringup.log")
        with (
            tempfile.TemporaryDirectory(prefix="rackwright-") as work,
            log.open(self._log_mode) as log_file,
            listener.raising_interruption(),
        ):
            self._log_mode = "a"
            limit, given = Path(work, "limit"), Path(work, "variables.json")
            limit.write_text("\n".join(hosts))
            given.write_text(json.dumps(variables))

            def on_event(event: dict[str, Any]) -> bool:
                if event.get("stdout"):
                    log_file.write(event["stdout"] + "\n")
                    log_file.flush()
                listener.take(event)
                return False  # tells ansible-runner not to store the event

            run = ansible_runner.run(
                private_data_dir=work,
                project_dir=str(assets.locate("playbooks")),
                playbook=playbook,
                inventory=str(self.project.spec_path.absolute()),
                limit=f"@{limit}",
                cmdline=f"--extra-vars @{given}" + (" --check --diff" if self.dry_run else ""),
                envvars=self.environment | {HOSTS_VARIABLE: str(limit)},
                event_handler=on_event,
                status_handler=_forget_environment,
                # Without a callback of ours, ansible-runner takes over SIGINT and SIGTERM for good.
                cancel_callback=lambda: listener.interruption is not None,
                settings={"pexpect_timeout": 0.2},
                suppress_env_files=True,
                quiet=True,
            )
        _log.debug("%s on %d hosts ended with status %s; see %s", playbook, len(hosts), run.rc, log)
        if not listener.finished or (run.rc and not listener.result.failed):
            tail = "\n".join(log.read_text().splitlines()[-15:])
            raise StepFailedError(f"Ansible ended with status {run.rc}:\n{tail}")
        return listener.result


def _forget_environment(status: dict[str, Any], runner_config: Any) -> None:
    """Delete ansible-runner's record of the environment, whose credentials a kill would leave."""
    Path(runner_config.artifact_dir, "command").unlink(missing_ok=True)


def _mitogen() -> dict[str, str]:
    package = importlib.util.find_spec("ansible_mitogen")
    if package is None or package.origin is None:
        raise BadInputError.of("--mitogen", "Mitogen is not installed", "pip install mitogen")
    plugins = Path(package.origin).parent / "plugins" / "strategy"
    return {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": str(plugins)}


class _Listener:
    def __init__(self, progress: Progress) -> None:
        self.result, self.role, self.finished = PlaybookResult(), "", False
        self._progress, self._reasons = progress, dict[str, str]()
        self.interruption: BaseException | None = None
        """An error from the receiver of the events, kept until the playbook has been cancelled.
        If it were raised through ansible-runner, the playbook would go on running."""

    def _report(self, event: Event) -> None:
        if self.interruption is None:
            try:
                self._progress(event)
            except OSError:  # a closed terminal is no reason to stop a node halfway
                pass
            except BaseException as error:
                self.interruption = error

    @contextmanager
    def raising_interruption(self) -> Iterator[None]:
        """Raise the interruption, if there was one, when the block ends."""
        try:
            yield
        finally:
            if self.interruption is not None:
                raise self.interruption

    def take(self, event: dict[str, Any]) -> None:
        kind, data = event.get("event"), event.get("event_data", {})
        host, task, outcome = data.get("host", ""), data.get("task", ""), data.get("res", {})
        if kind == "runner_on_ok":
            role = Path(data.get("role", "")).name  # one from another distribution has its path
            self._succeeded(host, role, task, outcome)
        elif kind in ("runner_on_failed", "runner_on_unreachable") and not data.get(
            "ignore_errors"
        ):
            self._reasons[host] = f"{task}: {_reason(outcome)}"
        elif kind == "playbook_on_stats":
            self._ended(data)

    def _succeeded(self, host: str, role: str, task: str, outcome: dict[str, Any]) -> None:
        commands = [
            c for part in (outcome, *outcome.get("results", ())) for c in part.get("watch", ())
        ]
        if commands:
            self.result.watched.setdefault(host, {}).setdefault(role, []).extend(commands)
        if role != self.role and (commands or outcome.get("changed")):
            self.role = role
            self._report(RoleStarted(role))
        if outcome.get("changed"):
            self.result.changed.setdefault(host, []).append((role, task))
            self._report(TaskChanged(host, role, task))

    def _ended(self, stats: dict[str, Any]) -> None:
        """Record the failures. Only the totals tell a real one from one that a task allowed for."""
        self.finished = True
        for host in (*stats.get("failures", ()), *stats.get("dark", ())):
            self.result.failed[host] = self._reasons.get(host, "no reason given")
            self._report(NodeFailed(host, self.result.failed[host]))
        # The events of a task that handles a secret do not say whether it changed anything.
        for host, count in stats.get("changed", {}).items():
            tasks = self.result.changed.setdefault(host, [])
            tasks += [("", "a task that handles a secret")] * (count - len(tasks))


def _reason(outcome: dict[str, Any]) -> str:
    failed = next((item for item in outcome.get("results", ()) if item.get("failed")), outcome)
    messages = [
        str(failed[key]).strip() for key in ("msg", "stderr", "censored") if failed.get(key)
    ]
    return "\n    ".join(messages)[-1500:] or "no reason given"
