import pytest

from stack_support import declare_example, declare_fleet, everything
from stores import declare_editions
from support import fleet


@pytest.fixture(scope="session")
def stacks(tmp_path_factory):
    """Each stack of the multi-cluster example, those with stores, and as `a` all else."""
    own = declare_fleet(tmp_path_factory.mktemp("everything"), fleet(everything()))
    own |= declare_editions(tmp_path_factory)
    return declare_example(tmp_path_factory.mktemp("example")) | own
