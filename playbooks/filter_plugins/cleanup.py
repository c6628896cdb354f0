"""What the role `cleanup` has to do on a node."""

import shlex
from collections.abc import Callable
from typing import Any

from rackwright.operations.bringup import cleanup


def rackwright_cleanup_probe(_: object) -> str:
    """Return the command that lists what earlier runs have set up on a node."""
    return shlex.join(cleanup.READ)


def rackwright_cleanup(
    output: str, roles: list[str], boot_servers: dict[str, str | None]
) -> dict[str, list[str]]:
    """Return the roles and boot files that no longer apply, and what will be left of them."""
    leftovers = cleanup.find(output, roles, boot_servers)
    return {
        "roles": list(leftovers.roles),
        "removed": [role for role in leftovers.roles if role in cleanup.REMOVED],
        "boot_clusters": list(leftovers.boot_clusters),
        "left": leftovers.left,
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "rackwright_cleanup_probe": rackwright_cleanup_probe,
            "rackwright_cleanup": rackwright_cleanup,
        }
