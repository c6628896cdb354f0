"""Passwords that a chart's maker has published."""

from collections.abc import Iterator
from typing import Any

from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.platform import components

_SEEDED_BY = {
    "externalMysql.host": "",
    "mysql.enable": True,
    "mysql.auth.database": "manager",
}
"""What has to stay as it is for Dragonfly's manager to find the user that the stack makes."""


def _at(values: Any, path: str) -> Any:
    for key in path.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


@rule(
    "published-password",
    "error",
    reason="On an empty database, Dragonfly's manager gives root a password that is public.",
    fix="Remove the value, or keep '--init-file=/console/users.sql' among the flags. With a "
    "database of your own, run templates/dragonfly/users.sql.j2 on it first, and waive this.",
)
def published_password(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More of Dragonfly's `values` than this keep its manager from the password of ours."""
    if not components.installs(cluster, "dragonfly"):
        return
    values = components.settings(cluster, "dragonfly").values
    overridden = [
        path for path, ours in _SEEDED_BY.items() if _at(values, path) not in (None, ours)
    ]
    flags = _at(values, "mysql.primary.extraFlags")
    if flags is not None and "--init-file=/console/users.sql" not in str(flags):
        overridden.append("mysql.primary.extraFlags")
    if len(overridden) > most:
        yield from (
            f"dragonfly's {path} leaves root's password the published one" for path in overridden
        )
