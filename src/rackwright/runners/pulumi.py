"""Runs `stacks/` on the Pulumi engine, through the Automation API."""

import os
import re
import runpy
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pulumi import automation

from rackwright.core import assets
from rackwright.core.errors import StepFailedError
from rackwright.core.events import ResourceStep, Waiting
from rackwright.core.progress import Progress, counted
from rackwright.project import Project
from rackwright.runners.deployed_places import require_deployed_places
from rackwright.runners.pulumi_project import (
    PREVIEW_UNLOCKED,
    backend_of,
    clear_dead_locks,
    clear_torn_writes,
    project_folder,
    pulumi_environment,
    settings,
)
from rackwright.runners.retained import left_in_cluster
from rackwright.runners.tools.pulumi import Engine, ensure_engine

_STEP = re.compile(
    r"^\s*[-+~]+\s+\S+:\S+ .*\b(created|updated|deleted|replaced|create|update|delete)\b"
)
_SLOW_STEP = re.compile(r"^\s*[+~]\s+\S+:Release \S+ (creating|updating) \(0s\)")
_WEBHOOK_TRIES, _WEBHOOK_PAUSE = 3, 10
"""Kueue's webhook can refuse calls for half a minute after it reports ready."""
_CHANGES = ("create", "update", "delete", "replace", "import")

Approve = Callable[[bool, Callable[[], list[str]]], None]
"""Takes whether the stack has resources and a way to list its changes, and raises to stop them."""


@dataclass
class StackResult:
    operations: dict[str, int]
    outputs: dict[str, Any] = field(default_factory=dict)
    steps: list[str] = field(default_factory=list)

    @property
    def changes(self) -> int:
        return sum(count for operation, count in self.operations.items() if operation != "same")

    @property
    def resources(self) -> int:
        return sum(count for operation, count in self.operations.items() if operation != "delete")

    def summary(self) -> str:
        return f"{counted(self.resources, 'resource')}, {counted(self.changes, 'change')}"


def update_stack(
    project: Project,
    cluster: str,
    progress: Progress,
    *,
    dry_run: bool = False,
    approve: Approve = lambda *_: None,
) -> StackResult:
    """Refresh and update a cluster's stack, or `central`, held to the policy pack."""
    engine, steps = ensure_engine(progress), list[str]()
    # A folder is started by the language host, and a program by the engine itself.
    pack = assets.locate("policies", "pack", *([] if engine.has_language_host else ["run"]))

    def on_output(line: str) -> None:
        if _STEP.match(line) and "pulumi:pulumi:Stack" not in line:
            step = _resource_step(cluster, line)
            steps.append(step.line)
            progress(step)
        elif _SLOW_STEP.match(line):
            progress(_resource_step(cluster, line))

    options: dict[str, Any] = {"on_output": on_output, "policy_packs": [str(pack)]}
    try:
        stack = _select(project, cluster, engine, progress)
        if dry_run:
            os.environ[PREVIEW_UNLOCKED] = "1"
            try:
                return StackResult(_counts(stack.preview(**options).change_summary), steps=steps)
            finally:
                del os.environ[PREVIEW_UNLOCKED]
        deployment = stack.export_stack().deployment or {}
        require_deployed_places(deployment, lambda: project.plan().home_of(cluster))
        approve(bool(deployment.get("resources")), lambda: _preview(stack, pack))
        if pending := deployment.get("pending_operations"):
            from rackwright.runners.helm import forget_unfinished

            progress("settling operations that an interrupted update left open")
            forget_unfinished(project, project.plan().home_of(cluster), pending)
            stack.refresh(clear_pending_creates=True)
        result = _up(stack, progress, options)
        if any(step in _counts(result.summary.resource_changes) for step in ("delete", "replace")):
            for text in left_in_cluster(deployment, stack.export_stack().deployment or {}):
                progress(f"left in the cluster: {text}")
    except automation.CommandError as error:
        raise StepFailedError(f"Pulumi failed on {cluster}:\n{_diagnostics(str(error))}") from None
    outputs = {key: "[secret]" if out.secret else out.value for key, out in result.outputs.items()}
    return StackResult(_counts(result.summary.resource_changes), outputs, steps)


def _resource_step(stack: str, line: str) -> ResourceStep:
    """Read a line such as `+  kubernetes:core/v1:Namespace tenant-a created (1s)`."""
    words = line.split()
    _, kind, name, action, *_ = [*words, ""]
    return ResourceStep(stack, kind.rpartition(":")[2], name, action, " ".join(words))


def _preview(stack: automation.Stack, pack: Path) -> list[str]:
    """Return what an update would change, with what its refresh would find edited or deleted."""
    changes: dict[str, str] = {}

    def on_event(event: automation.EngineEvent) -> None:
        step = event.resource_pre_event and event.resource_pre_event.metadata
        if step and step.op.value in _CHANGES:
            kind, name = step.type.rpartition(":")[2], step.urn.rpartition("::")[2]
            keys = sorted(step.detailed_diff or step.diffs or ())
            shown = ", ".join(keys[:5]) + (f" and {len(keys) - 5} more" if keys[5:] else "")
            changes[step.urn] = f"{step.op.value} {kind} {name}" + (f": {shown}" if keys else "")

    stack.preview(refresh=True, color="never", policy_packs=[str(pack)], on_event=on_event)
    return sorted(changes.values())


def _up(
    stack: automation.Stack, progress: Progress, options: dict[str, Any]
) -> automation.UpResult:
    # With a refresh, an object that was edited or deleted by hand is put back.
    options = options | {"refresh": True, "color": "never", "suppress_outputs": True}
    for _ in range(_WEBHOOK_TRIES):
        try:
            return stack.up(**options)
        except automation.CommandError as error:
            if "failed calling webhook" not in str(error):
                raise
        progress(Waiting("a controller's webhook does not answer yet"))
        time.sleep(_WEBHOOK_PAUSE)
    return stack.up(**options)


def _counts(changes: Any) -> dict[str, int]:
    return {getattr(key, "value", key): count for key, count in (changes or {}).items()}


def _diagnostics(text: str) -> str:
    heading = re.search(r"^(Policies|Diagnostics):", text, re.MULTILINE)
    return text[heading.start() if heading else 0 :].strip("\n")[-3000:]


def _run_program(folder: Path) -> None:
    """Run the project's own program, or an update would delete what a site has added to it."""
    main = folder / str(settings(folder).get("main", ""))
    program = main if main.is_file() else main / "__main__.py"
    if not program.is_file():
        raise StepFailedError(f"The Pulumi project has no program at {program}.")
    sys.path.append(str(program.parent))  # for its own modules
    try:
        runpy.run_path(str(program), run_name="__main__")
    finally:
        sys.path.remove(str(program.parent))


def _select(project: Project, cluster: str, engine: Engine, progress: Progress) -> automation.Stack:
    folder, env = project_folder(project), pulumi_environment(project)
    backend = backend_of(project)
    clear_dead_locks(backend, cluster, progress)
    clear_torn_writes(backend, cluster)
    workspace = automation.LocalWorkspace(
        work_dir=str(folder),
        env_vars=env | engine.environment() | {"PULUMI_PYTHON_CMD": sys.executable},
        # Without Pulumi's language host the SDK serves the same program from this process.
        program=None if engine.has_language_host else lambda: _run_program(folder),
        pulumi_command=automation.PulumiCommand(root=engine.root),
    )
    stack = automation.Stack.create_or_select(cluster, workspace)
    spec, configured = project.spec_path.absolute(), stack.get_all_config().get("rackwright:fleet")
    if configured is None:
        stack.set_config("fleet", automation.ConfigValue(os.path.relpath(spec, folder)))
    elif (folder / configured.value).resolve() != spec.resolve():
        raise StepFailedError(
            f"Stack {cluster} of {Path(folder, 'Pulumi.yaml')} belongs to {configured.value}. "
            "Rename the cluster, or give this fleet a Pulumi.yaml of its own."
        )
    # An inline program is not told where its project is.
    os.environ["RACKWRIGHT_PULUMI_ROOT"] = str(folder)
    return stack
