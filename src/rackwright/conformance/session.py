"""Points testinfra at a fleet's nodes, and probes them all at once."""

import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest
import testinfra

from rackwright.conformance.check import Check, checks_for, needs_of
from rackwright.conformance.facts import Facts, probe_command
from rackwright.conformance.faults import Fault
from rackwright.errors import BadInputError
from rackwright.plan.node_state import NodeState, node_state
from rackwright.project import Project, Selection
from rackwright.runners.ssh import ssh_config

_PARALLEL_PROBES = 64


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
        if not options.hosts:
            if not nodes:
                raise pytest.UsageError("No node is selected.")
            # Left empty, testinfra would test the machine that pytest runs on.
            options.hosts = ",".join(
                f"ssh://{node.name}?controlpersist=0"
                + ("" if plan.clusters[node.cluster].spec.access.user == "root" else "&sudo=true")
                for node in nodes
            )
        self._pool = ThreadPoolExecutor(_PARALLEL_PROBES)
        self._probes: dict[str, Future[Facts]] = {}
        self._checked: list[str] = []
        self._faults: dict[str, list[Fault]] = {"faults": [], "excused": []}

    def hosts(self) -> list[Any]:
        options = self.options
        found: list[Any] = testinfra.get_hosts(
            options.hosts.split(","),
            connection=options.connection,
            ssh_config=options.ssh_config,
            ssh_identity_file=options.ssh_identity_file,
            ssh_extra_args=options.ssh_extra_args,
            sudo=options.sudo,
            sudo_user=options.sudo_user,
            ansible_inventory=options.ansible_inventory,
            force_ansible=options.force_ansible,
        )
        return sorted(found, key=lambda host: host.backend.get_pytest_id())

    def state_of(self, host: Any) -> NodeState:
        name = self._names.get(host.backend.hostname, host.backend.hostname)
        if name not in self.states:
            raise pytest.UsageError(f"{name} is not a selected node of {self.options.fleet}")
        return self.states[name]

    def facts_of(self, host: Any) -> "Future[Facts]":
        state = self.state_of(host)
        if state.name not in self._probes:
            self._probes[state.name] = self._pool.submit(_probe, host, state)
        return self._probes[state.name]

    def judge(self, host: Any, check: Check) -> list[Fault]:
        state = self.state_of(host)
        faults = check.faults(state, self.facts_of(host).result())
        self._checked.append(state.name)
        self._faults["excused" if state.state == "maintenance" else "faults"] += faults
        return faults

    @pytest.fixture
    def desired(self, host: Any) -> NodeState:
        """The desired state of testinfra's `host`, for a site's own tests."""
        return self.state_of(host)

    @pytest.fixture(scope="session")
    def fleet(self, request: pytest.FixtureRequest) -> Iterator["FleetSession"]:
        for item in request.session.items:
            if host := getattr(getattr(item, "callspec", None), "params", {}).get("node"):
                self.facts_of(host)
        yield self
        self._pool.shutdown(cancel_futures=True)

    def pytest_unconfigure(self) -> None:
        self._work.cleanup()
        if self.options.fleet_report:
            report: dict[str, Any] = {k: list(map(asdict, v)) for k, v in self._faults.items()}
            report |= {"nodes": len(set(self._checked)), "checks": len(self._checked)}
            Path(self.options.fleet_report).write_text(json.dumps(report))


def _probe(host: Any, state: NodeState) -> Facts:
    command = probe_command(needs_of(state, checks_for(state)))
    try:
        result = host.run(command)
    except RuntimeError as error:  # testinfra's word for a failed connection
        result = error.args[0]
    if getattr(result, "rc", 1) == 0:
        return Facts.from_output(result.stdout)
    said = " ".join(str(getattr(result, "stderr", result)).split())
    return Facts.unreachable(f"unreachable: {said[-200:]}")
