"""Switch operating systems. Each has a `SYSTEM`, which renders and pushes a `SwitchState`.

A new one is a module or a package here, and its port names under `switch_systems` in the catalogue.
"""

import importlib
from abc import ABC, abstractmethod
from difflib import unified_diff
from typing import TYPE_CHECKING, Protocol

from rackwright.core.errors import BadInputError
from rackwright.plan.network.switch_state import SwitchState

if TYPE_CHECKING:
    from rackwright.render.nos.health import Inspector
    from rackwright.render.nos.status import Link, Session
    from rackwright.render.nos.timed import History, TimedChange


class Shell(Protocol):
    """Runs a command on one switch and returns its output."""

    def __call__(self, command: str, stdin: str = "") -> str: ...


class System(ABC):
    suffix: str
    administrator: str
    history: "History"
    inspector: type["Inspector"]
    has_factory_password = True
    lldp_command = "sudo -n lldpctl -f json"
    dhcp_option = 67
    """The DHCP option in which a new switch looks for the URL of its zero-touch file."""

    @abstractmethod
    def config(self, switch: SwitchState) -> str:
        """Return the text of the switch's configuration file."""

    @abstractmethod
    def zero_touch(self, switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
        """Return a new switch's files by name. DHCP points to the first.

        They let the public SSH `key` in, hold no secret, and leave no factory password.
        """

    @abstractmethod
    def version(self, shell: Shell) -> str:
        """Return the release that the switch runs."""

    @abstractmethod
    def sessions(self, shell: Shell) -> list["Session"]:
        """Return every configured BGP session, up or not."""

    @abstractmethod
    def hold_time(self, shell: Shell) -> int:
        """Return the most seconds for which a BGP session outlasts a peer that falls silent."""

    @abstractmethod
    def links(self, shell: Shell) -> list["Link"]:
        """Return every port and bond, with whether it is enabled and up."""

    @abstractmethod
    def diff(self, switch: SwitchState, shell: Shell) -> str:
        """Return what a push would change, which is empty if nothing. This changes nothing."""

    @abstractmethod
    def stage(self, switch: SwitchState, shell: Shell) -> "TimedChange":
        """Prepare the change to the planned configuration. Nothing is live until its `start`."""

    @abstractmethod
    def pending(self, shell: Shell) -> "TimedChange | None":
        """Return the change, whoever made it, that is still to be confirmed or rolled back."""

    def is_blank(self, shell: Shell) -> bool:
        """Return whether the switch is as it left the factory, and so carries no traffic."""
        return False


def system_for(nos: str) -> System:
    """Return the `SYSTEM` of the module here that is named `nos`."""
    try:
        system: System = importlib.import_module(f"{__name__}.{nos}").SYSTEM
    except ModuleNotFoundError:
        message = "the catalogue names its ports, but no module writes its configuration"
        raise BadInputError.of(f"nos {nos}", message, "use cumulus, sonic, eos or frr") from None
    return system


def text_diff(name: str, current: str, wanted: str) -> str:
    """Return a unified diff under this name, which is empty if the texts have the same lines."""
    lines = unified_diff(current.splitlines(), wanted.splitlines(), name, name, n=1, lineterm="")
    return "\n".join(lines)
