"""What `verify` asks of a switch's hardware, in words that all systems share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from rackwright.agent.unknown import Unknown
from rackwright.core.errors import StepFailedError
from rackwright.plan.network.switch_state import Interface, SwitchState
from rackwright.render.nos import Shell

OK = "ok"
DARK = -30.0
"""dBm. A lane at or below this is not in use: the link would be down if it were."""
_MARK = "@@rackwright@@"

Units = dict[str, str | Unknown]
"""Each fan or supply by name: `OK`, or what is wrong with it."""


class Ecn(NamedTuple):
    """The queue depths, in bytes, between which packets are marked."""

    low: float
    high: float


class Reading(NamedTuple):
    """A module's sensor, with the module's own warning limits."""

    name: str
    value: float
    unit: str
    limits: tuple[float, float] | None


class Inspector(ABC):
    """Reads one switch. A method raises if the answer is missing or has an unknown form."""

    def __init__(self, switch: SwitchState, shell: Shell) -> None:
        self.switch, self.shell = switch, shell

    @abstractmethod
    def speed(self, port: Interface) -> float:
        """Return the port's speed in Gb/s."""

    @abstractmethod
    def fec(self, port: Interface) -> str:
        """Return the FEC that the port uses: rs, fc or none."""

    @abstractmethod
    def pfc(self, port: Interface) -> list[int]:
        """Return the priorities that are lossless."""

    @abstractmethod
    def ecn(self, port: Interface, priority: int) -> Ecn | None:
        """Return how the queue of that priority marks packets, or None if it does not."""

    @abstractmethod
    def optics(self, port: Interface) -> list[Reading]:
        """Return the readings of the port's module, which are none for copper."""

    @abstractmethod
    def fans(self) -> Units:
        """Return the state of each fan, by name."""

    @abstractmethod
    def supplies(self) -> Units:
        """Return the state of each power supply, by name."""


def may_lack_module(port: Interface) -> bool:
    """Return whether a port is slow enough for twisted pair, which goes up to 10G."""
    return port.speed <= 10


def unit_state(state: str, good: str, bad: tuple[str, ...]) -> str | Unknown:
    """Return `OK` for the `good` state, a `bad` state as it is, and Unknown for any other."""
    return OK if state == good else state if state in bad else Unknown(state)


class Answers:
    """The output of many shell commands, from one connection that is made when first needed."""

    def __init__(self, shell: Shell, commands: Mapping[str, str]) -> None:
        self._shell, self._commands = shell, commands
        self._results: dict[str, tuple[bool, str]] | None = None
        self._failure = "the switch's answer was cut short"

    def __getitem__(self, name: str) -> str:
        succeeded, output = self.outcome(name)
        if not succeeded:
            raise StepFailedError(f"{name} failed: {output.strip()}")
        return output

    def outcome(self, name: str) -> tuple[bool, str]:
        """Return whether the named command succeeded, and its output."""
        if self._results is None:
            self._results = self._run()
        if name not in self._results:
            raise StepFailedError(self._failure)
        return self._results[name]

    def _run(self) -> dict[str, tuple[bool, str]]:
        lines = ["export LC_ALL=C PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin"]
        for name, command in self._commands.items():
            lines.append(f"{command} </dev/null 2>&1; printf '\\n{_MARK} %s %s\\n' $? '{name}'")
        try:
            output = self._shell("sh -s", "\n".join([*lines, ""]))
        except StepFailedError as error:
            self._failure, output = str(error), ""
        results = {}
        printed: list[str] = []
        for line in output.splitlines():
            if line.startswith(_MARK):
                _, status, name = line.split(" ", 2)
                results[name], printed = (status == "0", "\n".join(printed)), []
            else:
                printed.append(line)
        return results
