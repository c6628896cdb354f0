"""The packages that the roles hold, from the patterns that the checks use."""

from collections.abc import Callable, Mapping
from typing import Any

from rackwright.agent.checks import updates


def rackwright_held(facts: Mapping[str, Any], what: str) -> str:
    """Return the pattern of the packages to hold, for `kernel` or for `runtime`."""
    return {"kernel": updates.kernel_packages(facts["kernel"]), "runtime": updates.RUNTIME}[what]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rackwright_held": rackwright_held}
