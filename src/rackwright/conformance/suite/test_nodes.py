"""One test for each check that applies to each node, to each Ethernet switch and to a platform."""

import pytest

from rackwright.agent.check import Check, checks_for
from rackwright.conformance.platform.session import Case
from rackwright.conformance.session import FleetSession
from rackwright.conformance.switches import checks as switch_checks


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Give each test a case for every node, switch, platform case or adopted cluster."""
    fleet = metafunc.config.pluginmanager.get_plugin("rackwright-fleet")
    if not isinstance(fleet, FleetSession):
        raise pytest.UsageError("Name the spec to compare with: --fleet SPEC")
    if "adopted" in metafunc.fixturenames:
        metafunc.parametrize("adopted", list(fleet.pool_faults))
        return
    if "platform_case" in metafunc.fixturenames:
        metafunc.parametrize("platform_case", fleet.platform.cases, ids="-".join)
        return
    if "switch" in metafunc.fixturenames:
        named = [
            pytest.param(name, check.name, id=f"{name}-{check.name}")
            for name, probe in fleet.switches.probes.items()
            for check in switch_checks.checks_for(probe.switch)
        ]
        metafunc.parametrize(("switch", "check"), named)
        return
    cases = [
        pytest.param(node, check, id=f"{node}-{check.name}")
        for node in fleet.probes
        for check in checks_for(fleet.states[node])
    ]
    metafunc.parametrize(("node", "check"), cases)


@pytest.fixture(scope="session")
def fleet(request: pytest.FixtureRequest) -> FleetSession:
    """Return the fleet's session, with every probe started."""
    session = request.config.pluginmanager.get_plugin("rackwright-fleet")
    assert isinstance(session, FleetSession)
    session.probe_all(request.session.items)
    return session


def test_node(fleet: FleetSession, node: str, check: Check) -> None:
    """Fail if the check finds a fault. On a node in maintenance, that is expected."""
    if faults := "\n".join(map(str, fleet.judge(node, check))):
        if fleet.states[node].state == "maintenance":
            pytest.xfail(f"in maintenance: {faults}")
        pytest.fail(faults, pytrace=False)


def test_switch(fleet: FleetSession, switch: str, check: str) -> None:
    """Fail if the check finds a fault on the switch."""
    fleet.record(switch, faults := fleet.switches.judge(switch, check))
    if faults:
        pytest.fail("\n".join(map(str, faults)), pytrace=False)


def test_platform(fleet: FleetSession, platform_case: Case) -> None:
    """Fail on a fault, skip a test that could not be made, and report a warning as xfail."""
    by_kind = fleet.judge_platform(platform_case)
    text = "\n".join(str(fault) for faults in by_kind.values() for fault in faults)
    if by_kind["faults"]:
        pytest.fail(text, pytrace=False)
    if by_kind["untested"]:
        pytest.skip(f"not tested: {text}")
    if by_kind["warnings"]:
        pytest.xfail(f"warning: {text}")


def test_pool_sizes(fleet: FleetSession, adopted: str) -> None:
    """Fail if an adopted cluster cannot be read, or a pool has another size than the spec's."""
    fleet.record(adopted, fleet.pool_faults[adopted])
    if faults := "\n".join(map(str, fleet.pool_faults[adopted])):
        pytest.fail(faults, pytrace=False)
