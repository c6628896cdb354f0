import pytest

from stack_support import declare_example, declare_fleet, everything
from support import fleet


@pytest.fixture(scope="session")
def stacks(tmp_path_factory):
    """Each stack of the multi-cluster example, and as `a` a cluster that has everything else."""
    own = declare_fleet(tmp_path_factory.mktemp("everything"), fleet(everything()))
    return declare_example(tmp_path_factory.mktemp("example")) | own
