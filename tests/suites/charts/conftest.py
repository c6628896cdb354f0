import pytest

from rackwright.runners.tools.helm import find_helm
from rackwright.runners.tools.pulumi import ensure_engine


@pytest.fixture(scope="session", autouse=True)
def helm():
    """Installed now, since the tests' networks have no route out."""
    ensure_engine(print)
    return find_helm(print)
