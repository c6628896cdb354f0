"""Lets the playbook run the driver role of whichever accelerator vendor a node has."""

from collections.abc import Callable, Collection
from typing import Any

from rackwright.core import assets
from rackwright.render.roles import DRIVER_ROLES, role_folder


def rackwright_driver_role(roles: Collection[str]) -> str:
    """Return the one of these roles that installs an accelerator's driver, or an empty string."""
    return next((role for role in DRIVER_ROLES if role in roles), "")


def rackwright_role_location(role: str) -> str:
    """Return what `include_role` takes: our own role's name, or another distribution's folder."""
    folder = role_folder(role)
    return role if folder == assets.locate("roles", role) else str(folder)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        offered = (rackwright_driver_role, rackwright_role_location)
        return {function.__name__: function for function in offered}
