"""How a release of Cumulus Linux spells its settings."""

from dataclasses import dataclass
from typing import Any, Self

from rackwright.core.errors import BadInputError
from rackwright.plan.network.switch_state import DEFAULT_RELEASES, SwitchState

Tree = dict[str, Any]

VERSIONS = tuple(f"5.{minor}" for minor in range(9, 19))
"""The releases whose schema accepts our files. A later 5.x is written like the last."""
DEFAULT_VERSION = DEFAULT_RELEASES["cumulus"]


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


@dataclass(frozen=True)
class Dialect:
    """5.15 split `ip` into `ipv4` and `ipv6`, and turned `on` into `enabled`."""

    version: tuple[int, ...]

    @classmethod
    def of(cls, switch: SwitchState) -> Self:
        """Return the dialect of the switch's release, or refuse a release that is not supported."""
        version = _numbers(switch.nos_version or DEFAULT_VERSION)
        if not _numbers(VERSIONS[0]) <= version < (6,):
            raise BadInputError.of(
                switch.name,
                f"Cumulus Linux {switch.nos_version} is not supported",
                f"run {VERSIONS[0]} or a later 5.x on the switch, and name that in 'nos_version'",
            )
        return cls(version)

    @property
    def new(self) -> bool:
        """Whether the release is 5.15 or later."""
        return self.version >= (5, 15)

    @property
    def ip(self) -> str:
        """The key under which an interface has its IPv4 settings."""
        return "ipv4" if self.new else "ip"

    @property
    def on(self) -> Tree:
        """The setting that turns a feature on."""
        return {"state": "enabled"} if self.new else {"enable": "on"}

    @property
    def enabled(self) -> str:
        """The value that turns a single setting on. QoS has `enable` in every release."""
        return "enabled" if self.new else "on"
