"""The pytest plugin's options. It does nothing, and imports nothing more, without `--fleet`."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add `--fleet`, and the options that choose what is verified."""
    group = parser.getgroup("rackwright")
    group.addoption("--fleet", metavar="SPEC", help="the spec that nodes are compared with")
    group.addoption("--fleet-cluster", metavar="NAME", help="only this cluster")
    group.addoption("--fleet-rack", metavar="NAME", help="only this rack")
    group.addoption("--fleet-limit", metavar="NAMES", help="only these devices; wildcards work")
    group.addoption("--fleet-skip-switches", action="store_true", help="no switches")
    group.addoption("--fleet-skip-platform", action="store_true", help="no pods, claims or job")
    group.addoption("--fleet-report", metavar="FILE", help="write the faults there as JSON")


def pytest_configure(config: pytest.Config) -> None:
    """Register the fleet's session and the support for a site's tests, if `--fleet` is given."""
    if config.getoption("--fleet"):
        from rackwright.conformance.session import FleetSession
        from rackwright.conformance.site_tests import SiteTests

        config.pluginmanager.register(fleet := FleetSession(config), "rackwright-fleet")
        config.pluginmanager.register(SiteTests(fleet), "rackwright-site-tests")
