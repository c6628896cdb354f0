"""Package names and sources for the roles, from the tables that `rackwright downloads` reads."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from rackwright.software import packages
from rackwright.software.repositories import vendor_repositories
from rackwright.software.systems import System, system_of


def _system(facts: Mapping[str, Any]) -> System:
    keys = ("distribution", "distribution_version", "architecture", "kernel")
    return system_of(*(str(facts[key]) for key in keys))


def rackwright_packages(facts: Mapping[str, Any], *purposes: str | None) -> list[str]:
    """A purpose that is none or false is passed over."""
    return packages.packages(_system(facts), *filter(None, purposes))


def rackwright_nvidia_packages(facts: Mapping[str, Any], *choices: Any) -> dict[str, Any]:
    return asdict(packages.nvidia_packages(_system(facts), *choices))


def rackwright_repositories(facts: Mapping[str, Any], sources: Mapping[str, Any]) -> Any:
    return vendor_repositories(_system(facts), sources["vendors"], sources["mirror"])


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        offered = (rackwright_packages, rackwright_nvidia_packages, rackwright_repositories)
        return {function.__name__: function for function in offered}
