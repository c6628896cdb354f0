"""Points testinfra at a fleet's nodes, and probes them all at once."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pytest
import testinfra

from rackwright.agent.check import Census, Check, checks_for, needs_of
from rackwright.agent.facts import Facts, probe_command
from rackwright.agent.faults import Fault
from rackwright.agent.state.node import NodeState
from rackwright.conformance.platform.session import Case, PlatformSession
from rackwright.conformance.switches.session import SwitchSession
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.plan.nodes.state import node_state
from rackwright.project import Project, Selection
from rackwright.runners.ssh import ssh_config

_PARALLEL_PROBES = 64
_LEVELS = {"fault": "faults", "warning": "warnings", "untested": "untested"}


class FleetSession:
    def __init__(self, config: pytest.Config) -> None:
        self.options = options = config.option
        project = Project(Path(options.fleet))
        selection = Selection(options.fleet_cluster, options.fleet_rack, options.fleet_limit)
        try:
            plan = project.reachable_plan(selection)
            nodes = selection.nodes(plan)
        except BadInputError as error:
            raise pytest.UsageError(str(error)) from None
        self.states = {node.name: node_state(plan.clusters[node.cluster], node) for node in nodes}
        self._names = {node.ip: node.name for node in nodes}
        self._work = tempfile.TemporaryDirectory(prefix="rackwright-")
        if not options.ssh_config:
            path = Path(self._work.name, "ssh_config")
            path.write_text(ssh_config(project, plan, nodes))
            options.ssh_config = str(path)
        options.connection = options.connection or "ssh"
        self._pool = ThreadPoolExecutor(_PARALLEL_PROBES)
        self.switches, self.platform = SwitchSession(self._pool), PlatformSession()
        # testinfra's own --hosts names nodes alone.
        clusters = [] if options.hosts else selection.clusters(plan)
        for cluster in clusters:
            self._add_switches_and_platform(project, cluster, selection)
        options.hosts = options.hosts or ",".join(_host_url(plan, node) for node in nodes)
        self.probes: dict[str, Callable[[], Facts]] = {
            state.name: partial(_probe, host, state)
            for host in self.hosts()
            for state in [self.state_of(host)]
        }
        self.pool_faults: dict[str, list[Fault]] = {}
        """For each adopted cluster, what is wrong with it as a whole."""
        for cluster in clusters:
            if cluster.spec.adopt and not selection.rack:
                self._adopt(project, cluster, selection)
        if not (self.probes or self.pool_faults or self.switches.probes):
            raise pytest.UsageError("No node is selected.")
        self._started: dict[str, Future[Facts]] = {}
        self._censuses: dict[tuple[str, str, str], Census] = {}
        self._checked: list[str] = []
        self._faults: dict[str, list[Fault]] = {
            kind: [] for kind in ("faults", "excused", "warnings", "untested")
        }

    def _add_switches_and_platform(
        self, project: Project, cluster: ClusterPlan, selection: Selection
    ) -> None:
        if not self.options.fleet_skip_switches:
            self.switches.add(project, cluster, selection)
        if selection.is_whole and not self.options.fleet_skip_platform:
            self.platform.add(project, cluster)

    def _adopt(self, project: Project, cluster: ClusterPlan, selection: Selection) -> None:
        from rackwright.conformance.pods import AdoptedNodes

        faults = self.pool_faults[cluster.name] = []
        try:
            adopted = AdoptedNodes(project, cluster)
        except StepFailedError as error:
            faults.append(
                Fault(cluster.name, "pool-size", "probe", "an answer", str(error), unknown=True)
            )
            return
        states = list(adopted.states())
        sizes = Counter(state.pool for state in states)
        for pool, size in cluster.sizes.items():
            if sizes[pool] != size:
                subject = f"nodes in {pool}"
                faults.append(
                    Fault(cluster.name, "pool-size", subject, str(size), str(sizes[pool]))
                )
        for state in (state for state in states if selection.takes(state.name, "")):
            key = f"{cluster.name}/{state.name}"  # clouds reuse names
            self.states[key], self.probes[key] = state, partial(adopted.probe, state)

    def hosts(self) -> list[Any]:
        """Return testinfra's host for each node that is reached over SSH, in order of name."""
        options = self.options
        hosts: list[Any] = testinfra.get_hosts(
            options.hosts.split(",") if options.hosts else [],
            connection=options.connection,
            ssh_config=options.ssh_config,
            ssh_identity_file=options.ssh_identity_file,
            ssh_extra_args=options.ssh_extra_args,
            sudo=options.sudo,
            sudo_user=options.sudo_user,
            ansible_inventory=options.ansible_inventory,
            force_ansible=options.force_ansible,
        )
        return sorted(hosts, key=lambda host: host.backend.get_pytest_id())

    def state_of(self, host: Any) -> NodeState:
        """Return the desired state of a testinfra host, which must be a selected node."""
        name = self._names.get(host.backend.hostname, host.backend.hostname)
        if name not in self.states:
            raise pytest.UsageError(f"{name} is not a selected node of {self.options.fleet}")
        return self.states[name]

    def facts_of(self, node: str) -> "Future[Facts]":
        """Start a node's probe unless it has been started, and return the future of its facts."""
        if node not in self._started:
            self._started[node] = self._pool.submit(self.probes[node])
        return self._started[node]

    def _census(self, state: NodeState, check: Check) -> Census:
        key = state.cluster, state.pool, check.name
        if key not in self._censuses:
            peers = {
                node: self.facts_of(node)
                for node in self.probes
                if (peer := self.states[node]).state != "maintenance"
                and (peer.cluster, peer.pool) == key[:2]
            }
            pool = ((self.states[node], facts.result()) for node, facts in peers.items())
            self._censuses[key] = check.census(pool)
        return self._censuses[key]

    def judge(self, node: str, check: Check) -> list[Fault]:
        """Run one check on a node's facts, and record and return the faults."""
        state = self.states[node]
        faults = check.faults(
            state, self.facts_of(node).result(), partial(self._census, state, check)
        )
        self.record(node, faults)
        return faults

    def record(self, node: str, faults: list[Fault]) -> None:
        """Count one check for the report. The faults of a node in maintenance are excused."""
        excused = node in self.states and self.states[node].state == "maintenance"
        self._checked.append(node)
        self._faults["excused" if excused else "faults"] += faults

    def judge_platform(self, case: Case) -> dict[str, list[Fault]]:
        """Run a platform's case, and record and return its `faults`, `warnings` and `untested`."""
        cluster, check, _ = case
        findings = self.platform.start(case).result()
        self._checked.append(cluster)
        by_kind = {
            kind: [
                finding.as_fault(cluster, check) for finding in findings if finding.level == level
            ]
            for level, kind in _LEVELS.items()
        }
        for kind, faults in by_kind.items():
            self._faults[kind] += faults
        return by_kind

    def probe_all(self, items: list[pytest.Item]) -> None:
        """Start every probe and platform case that these tests need, so that they overlap."""
        for item in items:
            if (node := parameters_of(item).get("node")) in self.probes:
                self.facts_of(str(node))
            elif (switch := parameters_of(item).get("switch")) in self.switches.probes:
                self.switches.start(str(switch))
            elif (case := parameters_of(item).get("platform_case")) is not None:
                self.platform.start(case)

    def pytest_unconfigure(self) -> None:
        """Stop the probes and the platform's tests, and write the report if one is asked for."""
        self.platform.close()
        self._pool.shutdown(cancel_futures=True)
        self._work.cleanup()
        if self.options.fleet_report:
            report: dict[str, Any] = {k: list(map(asdict, v)) for k, v in self._faults.items()}
            report |= {
                "nodes": len({*self._checked} & {*self.states}),
                "switches": len({*self._checked} & {*self.switches.probes}),
                "checks": len(self._checked),
            }
            Path(self.options.fleet_report).write_text(json.dumps(report))


def _host_url(plan: Plan, node: Node) -> str:
    sudo = "" if plan.clusters[node.cluster].spec.access.user == "root" else "&sudo=true"
    return f"ssh://{node.name}?controlpersist=0{sudo}"


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    """Return a test's parameters by name, or {} if it has none."""
    return dict(getattr(getattr(item, "callspec", None), "params", {}))


def _probe(host: Any, state: NodeState) -> Facts:
    command, sent = probe_command(needs_of(state, checks_for(state))), time.time()
    try:
        result = host.run(command)
    except RuntimeError as error:  # testinfra's word for a failed connection
        result = error.args[0]
    if getattr(result, "rc", 1) == 0:
        return Facts.from_output(result.stdout, sent)
    message = " ".join(str(getattr(result, "stderr", result)).split())
    return Facts.unreachable(f"unreachable: {message[-200:]}")
