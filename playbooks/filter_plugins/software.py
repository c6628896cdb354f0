"""Package names and sources for the roles, from the tables that `rackwright downloads` reads."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from rackwright.core.systems import System, system_of
from rackwright.plan.vendors.nvidia import nvidia_packages
from rackwright.render.software import packages
from rackwright.render.software.repositories import kernel_vault, vendor_repositories


def _system(facts: Mapping[str, Any]) -> System:
    keys = ("distribution", "distribution_version", "architecture", "kernel")
    return system_of(*(str(facts[key]) for key in keys))


def rackwright_packages(facts: Mapping[str, Any], *purposes: str | None) -> list[str]:
    """Return the packages for these purposes. A purpose that is none or false is passed over."""
    return packages.packages(_system(facts), *filter(None, purposes))


def rackwright_nvidia_packages(facts: Mapping[str, Any], *choices: Any) -> dict[str, Any]:
    """Return NVIDIA's packages for the node's system. `choices` go to `nvidia_packages`."""
    return asdict(nvidia_packages(_system(facts), *choices))


def rackwright_repositories(facts: Mapping[str, Any], sources: Mapping[str, Any]) -> Any:
    """Return the vendors' repositories for the node's system, through any mirror."""
    return vendor_repositories(_system(facts), sources["vendors"], sources["mirror"])


def rackwright_vault(
    facts: Mapping[str, Any], site_repositories: object, mirror: str | None
) -> Any:
    """Return Rocky's vault for the running kernel, unless the site names its own repositories."""
    return kernel_vault(_system(facts), mirror) if site_repositories is None else None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        offered = (
            rackwright_packages,
            rackwright_nvidia_packages,
            rackwright_repositories,
            rackwright_vault,
        )
        return {function.__name__: function for function in offered}
