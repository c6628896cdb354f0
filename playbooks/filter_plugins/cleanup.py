"""What the role `cleanup` has to do on a node."""

import shlex
from collections.abc import Callable
from typing import Any

from rackwright.operations.bringup import cleanup


def rackwright_cleanup_probe(_: object) -> str:
    return shlex.join(cleanup.READ)


def rackwright_cleanup(
    output: str, roles: list[str], boot_servers: dict[str, str | None]
) -> dict[str, list[str]]:
    found = cleanup.find(output, roles, boot_servers)
    return {
        "roles": list(found.roles),
        "removed": [role for role in found.roles if role in cleanup.REMOVED],
        "boot_clusters": list(found.boot_clusters),
        "left": found.left,
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "rackwright_cleanup_probe": rackwright_cleanup_probe,
            "rackwright_cleanup": rackwright_cleanup,
        }
