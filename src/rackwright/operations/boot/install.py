"""Installs the nodes that have no system yet, and accounts for every one of them."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress, counted
from rackwright.core.waiting import is_empty, wait_until
from rackwright.operations.boot import known_hosts
from rackwright.operations.boot.enrolment import UnprovenError, proven_key
from rackwright.operations.boot.redfish import Bmc, require_password
from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.project import Project
from rackwright.runners.ansible import Playbooks
from rackwright.runners.ssh import root_shell

UP = "up"
_UNDER_WAY = {
    "armed": "it has not asked for an address; check its power, cable and MAC",
    "addressed": "it has an address, and has not fetched its boot script",
    "booting": "it is loading the installer",
    "installing": "the installer is running",
    "installed": "it is installed, and does not answer SSH yet",
}
_SERVICE = "/usr/local/sbin/rackwright-boot"
_SILENT = re.compile("timed out|Connection refused|No route to host|unreachable|did not answer")
_PARALLEL = 32
_PARALLEL_PROOFS = 64
_BY_HAND = "If its console shows the login prompt, pass the fingerprint there: boot --host-key"


@dataclass(frozen=True)
class InstallOptions:
    """What a network install may do only when it is told to."""

    reinstall: bool = False
    wipe_disks: bool = False
    reboot: bool = False


@dataclass
class NodeReport:
    node: str
    rack: str
    state: str
    detail: str = ""


@dataclass
class InstallResult:
    nodes: list[NodeReport] = field(default_factory=list)
    started: int = 0

    def stragglers(self) -> list[str]:
        """Return a line for each node that is not up yet."""
        behind = (n for n in self.nodes if n.state not in (UP, "maintenance"))
        return [f"{n.node}: {n.state}: {n.detail}" for n in behind]

    def summary(self) -> str:
        """Return how many nodes are in each state, such as `3 nodes: 2 up, 1 armed`."""
        states = Counter(node.state for node in self.nodes)
        return f"{counted(len(self.nodes), 'node')}: " + ", ".join(
            f"{n} {s}" for s, n in states.items()
        )


def install(
    project: Project,
    plan: Plan,
    nodes: Sequence[Node],
    progress: Progress,
    options: InstallOptions,
    *,
    dry_run: bool = False,
    patience: float = 3600,
    fingerprints: Mapping[str, str] = {},
) -> InstallResult:
    """Install the nodes that have no system, wait for them, and return each node's state.

    `fingerprints` are those that the operator has read on the consoles, by node.
    """
    result, waiting = InstallResult(), list[_Install]()
    for name in dict.fromkeys(node.cluster for node in nodes):
        members = [node for node in nodes if node.cluster == name]
        batch = _Install(project, plan.clusters[name], members, progress, options)
        result.nodes += batch.reports.values()
        if not dry_run:
            batch.enrol_stated(fingerprints)
        result.started += batch.start(dry_run=dry_run)
        waiting.append(batch)

    def follow() -> list[_Install]:
        waiting[:] = [batch for batch in waiting if batch.follow()]
        return waiting

    if not dry_run:
        wait_until(follow, is_empty, timeout=patience, interval=2)
    return result


class _Install:
    def __init__(
        self,
        project: Project,
        cluster: ClusterPlan,
        nodes: list[Node],
        progress: Progress,
        options: InstallOptions,
    ) -> None:
        self.project, self.cluster = project, cluster
        self.progress, self.options = progress, options
        self.nodes = {node.name: node for node in nodes}
        self.keys = project.resolve(str(cluster.spec.access.known_hosts))
        with ThreadPoolExecutor(_PARALLEL) as pool:
            self.reports = dict(zip(self.nodes, pool.map(self._inspect, nodes), strict=True))

    def _inspect(self, node: Node) -> NodeReport:
        def report(state: str, detail: str = "") -> NodeReport:
            return NodeReport(node.name, node.rack, state, detail)

        if node.state == "maintenance":
            return report("maintenance")
        try:
            root_shell(self.project, self.cluster, node.ip)("true", "")
        except StepFailedError as error:
            message = str(error).splitlines()[-1]
            if not _SILENT.search(message):
                return report("foreign", f"something answers SSH, but: {message}")
            if known_hosts.is_enrolled(self.keys, node.ip):
                return report("down", "it was installed before; for new hardware, pass --reinstall")
            return report("blank")
        return report(UP)

    def _server(self, *words: str) -> dict[str, Any]:
        shell = root_shell(self.project, self.cluster, str(self.cluster.boot_server))
        command = shlex.join([_SERVICE, words[0], self.cluster.name, *words[1:]])
        try:
            return dict(
                json.loads(shell(f"if [ -e {_SERVICE} ]; then {command}; else echo {{}}; fi", ""))
            )
        except StepFailedError as error:
            raise StepFailedError(f"The boot server: {error}") from None

    def _set(self, name: str, state: str, detail: str = "") -> None:
        report = self.reports[name]
        if report.state != state:
            self.progress(f"{name}: {state}")
        report.state, report.detail = state, detail

    def _obstacle(self, node: Node) -> str | None:
        if node.ip == self.cluster.boot_server:
            return "it is the boot server, which has to be installed first"
        if not node.macs:
            return "the spec has no MAC for it"
        if self.reports[node.name].state in (UP, "foreign") and not self.options.reboot:
            return "it is running; pass --allow-reboot"
        return None

    def start(self, *, dry_run: bool) -> int:
        """Start the installs that are due, and return how many. An earlier run's is not redone."""
        due = {"blank", UP, "down", "foreign"} if self.options.reinstall else {"blank"}
        if all(report.state not in {*due, "down", "foreign"} for report in self.reports.values()):
            return 0
        for name, record in self._server("status").items():
            if (
                name in self.nodes
                and record["stage"] in _UNDER_WAY
                and self.reports[name].state not in (UP, "unproven")
                # Any machine can report this stage, so it must not prevent another try.
                and not (record["stage"] == "installed" and self.options.reinstall)
            ):
                self._set(name, record["stage"], _UNDER_WAY[record["stage"]])
        chosen = []
        for name, report in self.reports.items():
            if report.state in {*due, "armed", "addressed"}:
                if obstacle := self._obstacle(self.nodes[name]):
                    self._set(name, "skipped", obstacle)
                else:
                    chosen.append(name)
        if dry_run:
            for name in chosen:
                self.reports[name].detail = "it would be installed"
        elif chosen:
            self._arm(chosen)
        return len(chosen)

    def _arm(self, names: list[str]) -> None:
        managed = self.cluster.spec.access.bmc and require_password(self.cluster)
        playbooks = Playbooks(self.project, self.progress)
        playbooks.run("boot_server.yml", [f"{self.cluster.name}.boot"], {}).require_success()
        self._armed_before = {name for name in names if self.reports[name].state in _UNDER_WAY}
        self._server("arm", *(["--wipe"] if self.options.wipe_disks else []), *names)
        for name in names:
            self._set(name, "armed", _UNDER_WAY["armed"])
        if not managed:
            self.progress(
                "the spec has no BMC login: start the armed nodes from the network yourself"
            )
            return
        with ThreadPoolExecutor(_PARALLEL) as pool:
            failed = [
                n for n, ok in zip(names, pool.map(self._restart, names), strict=True) if not ok
            ]
        if failed:
            self._server("disarm", *failed)

    def _restart(self, name: str) -> bool:
        node = self.nodes[name]
        try:
            bmc = Bmc(self.project, self.cluster, node)
            # A node that is silent but switched on may be at work under another address.
            if bmc.power() != "off" and not self.options.reboot:
                if name in self._armed_before:  # a large server tests itself for many minutes
                    return True
                raise StepFailedError("it is switched on; pass --allow-reboot")
            bmc.boot_from("Pxe")
            bmc.restart()
        except StepFailedError as error:
            self._set(name, "failed", str(error))
            return False
        return True

    def follow(self) -> bool:
        """Update each node's stage and enrol new keys. Return whether any install is under way."""
        watched = [name for name, report in self.reports.items() if report.state in _UNDER_WAY]
        records = self._server("status") if watched else {}
        for name in watched:
            record = records.get(name, {"stage": "failed", "said": "its turn has lapsed"})
            self._set(name, record["stage"], _UNDER_WAY.get(record["stage"], record["said"]))
        self._enrol({name: None for name in watched if self.reports[name].state == "installed"})
        return any(self.reports[name].state in _UNDER_WAY for name in watched)

    def enrol_stated(self, fingerprints: Mapping[str, str]) -> None:
        due = [n for n in fingerprints if n in self.nodes and self.reports[n].state != UP]
        self._enrol({name: fingerprints[name] for name in due})

    def _enrol(self, stated: Mapping[str, str | None]) -> None:
        """Prove and record these nodes' host keys.

        `stated` has the operator's fingerprint for each node, or None to have its BMC prove the
        key.
        """

        def prove(name: str) -> str | None:
            try:
                return proven_key(self.project, self.cluster, self.nodes[name], stated[name])
            except UnprovenError as error:
                advice = "" if stated[name] else f". {_BY_HAND} {name}=SHA256:..."
                self._set(name, "unproven", f"{error}{advice}")
            except StepFailedError as error:
                # Ubuntu's installer has an SSH server of its own, which refuses us until it ends.
                message = str(error).splitlines()[-1]
                if stated[name]:
                    self._set(name, "unproven", message)
                elif not _SILENT.search(message):
                    self.reports[name].detail = f"something answers SSH, but: {message}"
            return None

        with ThreadPoolExecutor(_PARALLEL_PROOFS) as pool:
            keys = {n: key for n, key in zip(stated, pool.map(prove, stated), strict=True) if key}
        if keys:
            known_hosts.enrol(self.keys, {self.nodes[name].ip: key for name, key in keys.items()})
            self._server("disarm", *keys)
        for name in keys:
            self._set(name, UP)
