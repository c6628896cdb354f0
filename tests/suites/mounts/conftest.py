import shutil

import pytest
from mounts_support import Design, Site
from storage_site import bridged_network, guests

from support import skip_unless_ci


@pytest.fixture(scope="session")
def design(tmp_path_factory):
    return Design(tmp_path_factory.mktemp("mounts"))


@pytest.fixture(scope="session")
def network(needs_root):
    with bridged_network() as made:
        yield made


@pytest.fixture(scope="session")
def site(design, network):
    """After the first bring-up. Each test leaves it without a fault."""
    if not shutil.which("qemu-system-x86_64"):
        skip_unless_ci("QEMU is not installed")
    with guests(design.folder, network) as machines:
        made = Site(design, machines)
        made.serve()
        made.bringup()
        yield made
