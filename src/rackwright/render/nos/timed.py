"""A change that the switch takes back by itself unless it is confirmed, and earlier ones."""

import re
from abc import ABC, abstractmethod
from enum import Enum

from rackwright.render.nos import Shell

APPLY_LIMIT = 1800
"""Seconds. SONiC applies a large change row by row, which can take many minutes."""
KEPT_NAME = re.compile(r"\d{8}T\d{6}Z")
"""An earlier configuration is named after the time of the push that replaced it."""


class Phase(Enum):
    BUSY = "busy"
    """The switch is applying the change, saving it or rolling it back."""
    AWAITING = "awaiting"
    """The change is live, and the timer runs."""
    OVER = "over"
    """The change was confirmed, rolled back or never applied."""
    BROKEN = "broken"
    """The switch failed to roll the change back, or to save it."""


class TimedChange(ABC):
    """A change that is staged for one switch. Each method makes a connection of its own."""

    name: str
    """What the switch knows it by."""

    @abstractmethod
    def start(self, seconds: int) -> None:
        """Make the change live. The switch rolls it back unless it is confirmed in `seconds`."""

    @abstractmethod
    def phase(self) -> Phase:
        """Ask the switch how far the change has come."""

    @abstractmethod
    def confirm(self) -> None:
        """Stop the timer and save. This may be repeated if the connection was lost."""

    @abstractmethod
    def roll_back(self) -> None:
        """Roll back without waiting for the timer."""

    def complaint(self) -> str:
        """Return what the switch said about a step that failed after `start` had returned."""
        return ""


class History(ABC):
    """Earlier configurations. They hold the site's secrets, so they never leave the switch."""

    @abstractmethod
    def keep(self, name: str, shell: Shell) -> None:
        """Keep the present configuration."""

    @abstractmethod
    def listing(self, shell: Shell) -> str:
        """Return text that has the name of each earlier configuration."""

    @abstractmethod
    def diff(self, name: str, shell: Shell) -> str:
        """Return what going back to the configuration `name` would change, if anything."""

    @abstractmethod
    def stage(self, name: str, shell: Shell) -> TimedChange:
        """Prepare the change back to the configuration `name`. Nothing is live until `start`."""

    def names(self, shell: Shell) -> list[str]:
        """Return the names of the earlier configurations, oldest first."""
        return sorted(set(KEPT_NAME.findall(self.listing(shell))))
