import shutil

import pytest
from mounts_support import Site
from storage_site import guests

from support import skip_unless_ci


@pytest.fixture(scope="session")
def site(needs_root, tmp_path_factory):
    """After the first bring-up. Each test leaves it without a fault."""
    if not shutil.which("qemu-system-x86_64"):
        skip_unless_ci("QEMU is not installed")
    folder = tmp_path_factory.mktemp("mounts")
    with guests(folder) as machines:
        made = Site(folder, machines)
        made.serve()
        made.bringup()
        yield made
