import pytest

from rackwright.lab import host
from rackwright.lab.control import Lab

from lab_support import Workspace
from support import skip_unless_ci


@pytest.fixture(scope="session", autouse=True)
def lab_can_run():
    if obstacle := host.obstacle():
        skip_unless_ci(f"the lab cannot run here: {obstacle}")
    if Lab().pid:
        pytest.exit("A lab is running. Remove it first: rackwright lab down", 1)


@pytest.fixture(scope="module")
def workspaces(tmp_path_factory):
    """Makes folders laid out like a checkout. Whatever lab is left is removed."""
    yield lambda spec=None: Workspace(tmp_path_factory.mktemp("lab"), spec)
    Lab().down()
