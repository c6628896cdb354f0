"""A site's own testinfra tests, beside the suite: what they are given, and how they count."""

from collections.abc import Generator
from typing import Any

import pytest

from rackwright.agent.faults import Fault
from rackwright.agent.state.node import NodeState
from rackwright.conformance.session import FleetSession, parameters_of


class SiteTests:
    def __init__(self, fleet: FleetSession) -> None:
        self._fleet = fleet

    @pytest.fixture
    def desired(self, host: Any) -> NodeState:
        """Return the desired state of testinfra's `host`, for a site's own tests."""
        return self._fleet.state_of(host)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Drop our tests that have no case, and mark a site's for nodes that cannot pass them."""
        # A test of ours that has no case, such as for adopted clusters in a fleet with none.
        items[:] = [
            item
            for item in items
            if "fleet" not in getattr(item, "fixturenames", ())
            or not item.get_closest_marker("skip")
        ]
        for item in items:
            if not (host := parameters_of(item).get("_testinfra_host")):
                continue
            if (
                not self._fleet.options.hosts
            ):  # testinfra has fallen back on the machine that runs it
                item.add_marker(pytest.mark.skip("an adopted cluster's nodes have no shell"))
            elif self._fleet.state_of(host).state == "maintenance":
                item.add_marker(pytest.mark.xfail(reason="in maintenance"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Count the outcome of a site's own test like one of the suite's."""
        report = yield
        skipped = call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception)
        ours = "fleet" in getattr(item, "fixturenames", ())
        if not ours and not skipped and (call.excinfo or call.when == "call"):
            host = parameters_of(item).get("_testinfra_host")
            node, name = (
                self._fleet.state_of(host).name if host else "-",
                item.name.partition("[")[0],
            )
            message = str(call.excinfo.value).partition("\n")[0][:200] if call.excinfo else None
            fault = Fault(node, name, item.path.name, "a pass", message or "a failure")
            self._fleet.record(node, [fault] if call.excinfo else [])
        return report
