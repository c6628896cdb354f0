"""One lab for every module here. Each test removes the work that it starts, so any order will do."""

import pytest

from rackwright.lab.control import Lab

from health_lab import running
from isolation_lab import isolation_spec
from lab_support import Workspace
from researcher import Researcher


@pytest.fixture(scope="package")
def lab(lab_is_free, tmp_path_factory):
    workspace = Workspace.checkout(tmp_path_factory.mktemp("lab"), isolation_spec())
    try:
        with running(workspace, tmp_path_factory.mktemp("served")):
            assert workspace.up("--mitogen")["verify"]["figures"]["faults"] == []
            yield workspace
    finally:
        Lab().down()


@pytest.fixture(scope="package")
def research(lab):
    return Researcher(lab, "research", "researchers")


@pytest.fixture(scope="package")
def speech(lab):
    return Researcher(lab, "speech", "linguists")
