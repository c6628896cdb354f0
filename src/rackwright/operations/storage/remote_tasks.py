"""Runs a script on many nodes at once, over SSH or in pods, and follows what it prints.

The script goes on if the operator's command is interrupted, and the same task then joins it.
"""

import hashlib
import shlex
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress
from rackwright.core.waiting import FOREVER, wait_until
from rackwright.plan import ClusterPlan, Node
from rackwright.plan.nodes.gpu_access import overrides
from rackwright.plan.platform import components
from rackwright.plan.platform.queues import HOSTNAME
from rackwright.project import Project
from rackwright.render.workloads.pods import away_from, literal
from rackwright.runners.cluster_api import ClusterApi
from rackwright.runners.ssh import root_shell

_FOLDER = "/run/rackwright/errands"
_AT_ONCE, _MISSES, _PENDING_SECONDS, _LINES = 64, 5, 900, 5000
_DIGEST = f"{components.LABEL}errand"


@dataclass(frozen=True)
class RemoteTask:
    name: str
    script: str
    arguments: tuple[str, ...] = ()
    interpreter: str = "bash"

    @property
    def digest(self) -> str:
        """Tells whether a task that is already running under this name is the same one."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Report:
    state: Literal["running", "done", "failed"]
    lines: tuple[str, ...] = ()

    @property
    def last(self) -> str:
        return self.lines[-1] if self.lines else ""


Reports = dict[str, Report]


class Executor(Protocol):
    def start(self, task: RemoteTask) -> None:
        """Start the task, or join it if the same one is already running."""

    def poll(self, task: RemoteTask) -> Reports:
        """Return each node's state and output so far."""

    def clear(self, task: RemoteTask) -> None:
        """Remove what the task needed in order to run."""


def follow(
    executor: Executor, task: RemoteTask, describe: Callable[[Reports], str], progress: Progress
) -> Reports:
    """Run a task to its end, and return each node's report.

    `describe` makes a line of progress from the reports, which is shown whenever it changes.
    """
    executor.start(task)
    shown = ""

    def has_ended(reports: Reports) -> bool:
        nonlocal shown
        if all(report.state != "running" for report in reports.values()):
            return True
        if (line := describe(reports)) and line != shown:
            progress(shown := line)
        return False

    reports = wait_until(
        lambda: executor.poll(task), has_ended, timeout=FOREVER, interval=0.3, max_interval=15
    )
    executor.clear(task)
    return reports


def require_done(what: str, reports: Reports) -> None:
    """Raise `StepFailedError` with the last output of each node on which the task failed."""
    failed = {node: report for node, report in reports.items() if report.state == "failed"}
    if failed:
        lines = [f"{node}: {' / '.join(report.lines[-3:])}" for node, report in failed.items()]
        more = [f"and {len(lines) - 20} more"] if len(lines) > 20 else []
        raise StepFailedError("\n  ".join([f"{what} failed:", *lines[:20], *more]))


class OnNodes:
    """Runs a task as a transient systemd unit on each node."""

    def __init__(self, project: Project, cluster: ClusterPlan, nodes: Sequence[Node]) -> None:
        self._shells = {node.name: root_shell(project, cluster, node.ip) for node in nodes}
        self._reports: Reports = {}
        self._misses = dict.fromkeys(self._shells, 0)

    def _each(self, work: Callable[[str], Report], names: Sequence[str]) -> None:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            self._reports |= zip(names, pool.map(work, names), strict=True)

    def start(self, task: RemoteTask) -> None:
        unit, folder = f"rackwright-{task.name}", f"{_FOLDER}/{task.name}"
        command = shlex.join([task.interpreter, "script", *task.arguments])
        starter = f"""set -e
            if systemctl is-active -q {unit}; then
                [ "$(cat {folder}/digest)" != {task.digest} ] || exit 0
                systemctl stop {unit}
            fi
            rm -rf {folder} && mkdir -p -m 700 {folder} && cd {folder} && cat >script
            echo {task.digest} >digest
            printf %s {shlex.quote(f"{command} >log 2>&1; echo $? >status")} >run
            systemd-run -q --collect --unit={unit} --working-directory={folder} sh run"""

        def start(name: str) -> Report:
            try:
                self._shells[name](starter, task.script)
            except StepFailedError as error:
                return Report("failed", (str(error),))
            return Report("running")

        self._each(start, list(self._shells))

    def poll(self, task: RemoteTask) -> Reports:
        folder = f"{_FOLDER}/{task.name}"
        command = (
            f"if systemctl is-active -q rackwright-{task.name}; then echo running; "
            f"tail -n 1 {folder}/log; else cat {folder}/status || echo lost; "
            f"tail -n {_LINES} {folder}/log; "
            "fi 2>/dev/null; true"
        )

        def poll(name: str) -> Report:
            try:
                status, *lines = self._shells[name](command, "").splitlines()
            except StepFailedError as error:
                self._misses[name] += 1
                gone = self._misses[name] >= _MISSES
                return Report("failed", (str(error),)) if gone else self._reports[name]
            self._misses[name] = 0
            if status == "lost":
                return Report("failed", (*lines, "it was stopped, or the node restarted"))
            return Report("running" if status == "running" else _ended(status == "0"), tuple(lines))

        self._each(poll, [n for n, report in self._reports.items() if report.state == "running"])
        return dict(self._reports)

    def clear(self, task: RemoteTask) -> None:
        """Do nothing: the log stays until the next task of that name, or the node's next boot."""


def _ended(well: bool) -> Literal["done", "failed"]:
    return "done" if well else "failed"


class AsJob:
    """Runs a task as a Kubernetes Job. `spec` returns the Job's spec for a task."""

    def __init__(self, api: ClusterApi, spec: Callable[[RemoteTask], dict[str, Any]]) -> None:
        self._api, self._spec = api, spec
        self._ended: dict[str, tuple[str, Report]] = {}

    def start(self, task: RemoteTask) -> None:
        spec = self._spec(task) | {"backoffLimit": 0}
        self._count, self._started = spec.get("completions", 1), time.monotonic()
        if job := self._api.find(self._api.path("Job", task.name)):
            same = job["metadata"].get("labels", {}).get(_DIGEST) == task.digest
            if same and job["status"].get("active"):
                return
            self.clear(task)
        if self._count > 1:  # one node's failure must not end the others
            spec |= {"completionMode": "Indexed", "backoffLimitPerIndex": 0}
            del spec["backoffLimit"]
        metadata = {"name": task.name, "labels": {_DIGEST: task.digest}}
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}
        self._api.create(job)

    def poll(self, task: RemoteTask) -> Reports:
        pods = self._api.objects("Pod", labelSelector=f"batch.kubernetes.io/job-name={task.name}")
        with ThreadPoolExecutor(16) as pool:
            reports = dict(pool.map(self._report, pods))
        missing = self._waiting("no pod was made; see 'kubectl describe job'")
        return reports | {f"pod {n + 1}": missing for n in range(len(pods), self._count)}

    def _waiting(self, why: str) -> Report:
        late = time.monotonic() - self._started > _PENDING_SECONDS
        return Report("failed", (f"it did not start: {why}",)) if late else Report("running")

    def _report(self, pod: dict[str, Any]) -> tuple[str, Report]:
        name, status = pod["metadata"]["name"], pod["status"]
        if name in self._ended:
            return self._ended[name]
        where = pod["spec"].get("nodeName", name)
        steps = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
        begun = [step["name"] for step in steps if "waiting" not in step["state"]]
        if not begun and status["phase"] == "Pending":
            return where, self._waiting(f"see 'kubectl describe pod {name}'")
        lines = [status.get("message", "")]
        with suppress(StepFailedError, IndexError):
            log = f"{self._api.path('Pod', name)}/log"
            lines = self._api.text(log, container=begun[-1], tailLines=_LINES).splitlines()
        if status["phase"] in ("Pending", "Running"):
            return where, Report("running", tuple(lines))
        self._ended[name] = where, Report(_ended(status["phase"] == "Succeeded"), tuple(lines))
        return self._ended[name]

    def clear(self, task: RemoteTask) -> None:
        self._api.delete([self._api.path("Job", task.name)], foreground=True)


def in_pods(
    api: ClusterApi,
    cluster: ClusterPlan,
    claims: Mapping[str, str],
    pools: Sequence[str],
    count: int = 1,
    avoid: Collection[str] = (),
) -> AsJob:
    """Return an executor that runs a pod on each of `count` nodes of these pools.

    `claims` maps each mount path to its claim.
    """

    def spec(task: RemoteTask) -> dict[str, Any]:
        zeroth = [] if task.interpreter == "python3" else [task.name]
        words = [task.interpreter, "-c", task.script, *zeroth, *task.arguments]
        names = {path: f"claim-{index}" for index, path in enumerate(claims)}
        tool = "python" if task.interpreter == "python3" else "juicefs"
        container = {
            "name": "main",
            "image": components.tool(cluster, tool),
            "command": list(map(literal, words)),
            "env": [{"name": rule.variable, "value": "void"} for rule in overrides(cluster)],
            "resources": {"requests": {"cpu": "100m", "memory": "200M"}},
            "volumeMounts": [{"name": name, "mountPath": path} for path, name in names.items()],
        }
        same_job = {"matchLabels": {"batch.kubernetes.io/job-name": task.name}}
        required = "requiredDuringSchedulingIgnoredDuringExecution"
        affinity = {
            "podAntiAffinity": {required: [{"labelSelector": same_job, "topologyKey": HOSTNAME}]}
        }
        pod = {
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            # JuiceFS's control file, which fills a cache, opens only to the host's root.
            "hostPID": api.namespace == components.SYSTEM_NAMESPACE,
            "affinity": affinity | away_from(components.pools_affinity(cluster, pools), avoid),
            "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
            "containers": [container],
            "volumes": [
                {"name": names[path], "persistentVolumeClaim": {"claimName": claim}}
                for path, claim in claims.items()
            ],
        }
        return {"completions": count, "parallelism": count, "template": {"spec": pod}}

    return AsJob(api, spec)
