"""One test for each check that applies to each node."""

from typing import Any

import pytest

from rackwright.conformance.check import Check, checks_for
from rackwright.conformance.session import FleetSession


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    fleet = metafunc.config.pluginmanager.get_plugin("rackwright-fleet")
    if not isinstance(fleet, FleetSession):
        raise pytest.UsageError("Name the spec to compare with: --fleet SPEC")
    cases = [
        pytest.param(host, check, id=f"{state.name}-{check.name}")
        for host in fleet.hosts()
        for state in [fleet.state_of(host)]
        for check in checks_for(state)
    ]
    metafunc.parametrize(("node", "check"), cases)


def test_node(fleet: FleetSession, node: Any, check: Check) -> None:
    if faults := "\n".join(map(str, fleet.judge(node, check))):
        if fleet.state_of(node).state == "maintenance":
            pytest.xfail(f"in maintenance: {faults}")
        pytest.fail(faults, pytrace=False)
