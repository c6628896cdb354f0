"""How each stage of `up` ended, and the figures behind its summary."""

from dataclasses import dataclass, field

from rackwright.agent.faults import Fault
from rackwright.agent.screening.diagnosis import Screening
from rackwright.conformance.verify import Verdict
from rackwright.core.errors import StepFailedError
from rackwright.core.events import StageStatus
from rackwright.operations.storage.warm import Warmed


@dataclass(frozen=True)
class CheckFigures:
    warnings: int


@dataclass(frozen=True)
class LockFigures:
    added: int = 0
    moves: int = 0


@dataclass(frozen=True)
class SwitchFigures:
    switches: int
    changed: int


@dataclass(frozen=True)
class BootFigures:
    states: dict[str, int]
    """How many nodes are in each state of the install."""
    started: int
    caps_set: int


@dataclass(frozen=True)
class BringupFigures:
    nodes: int
    failed: dict[str, str]
    held_back: list[str]


@dataclass(frozen=True)
class CablingFigures:
    cables: int
    faults: int


@dataclass(frozen=True)
class StackFigures:
    """The number of resources and of changes, by stack."""

    resources: dict[str, int]
    changes: dict[str, int]


@dataclass(frozen=True)
class BackupFigures:
    places: int


@dataclass(frozen=True)
class PlatformFigures:
    components: int
    faults: list[Fault]


@dataclass(frozen=True)
class WarmFigures:
    datasets: list[Warmed]


Figures = (
    CheckFigures
    | LockFigures
    | SwitchFigures
    | BootFigures
    | BringupFigures
    | CablingFigures
    | StackFigures
    | BackupFigures
    | PlatformFigures
    | Screening
    | WarmFigures
    | Verdict
)


@dataclass(frozen=True)
class StageResult:
    """What a stage returns when it has reached its goal."""

    summary: str
    figures: Figures | None = None
    changes: int = 0
    steps: dict[str, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    """What the lost nodes have kept from working. With any, the stage is `partial`."""


class NothingToDoError(Exception):
    """The stage is skipped, for the reason that is the message."""


class StageFailedError(StepFailedError):
    """A stage has looked at everything, and what it found stops the run."""

    def __init__(self, message: str, figures: Figures) -> None:
        super().__init__(message)
        self.figures = figures


@dataclass(frozen=True)
class StageOutcome:
    stage: str
    status: StageStatus
    summary: str
    changes: int = 0
    seconds: float = 0
    steps: dict[str, list[str]] = field(default_factory=dict)
    """By stack, what Pulumi did or would do."""
    lost: dict[str, str] = field(default_factory=dict)
    """The nodes that this stage had to go on without, and why."""
    figures: Figures | None = None
    """None if the stage did not run, or stopped before it had any."""


@dataclass(frozen=True)
class UpResult:
    stages: list[StageOutcome]
    """In order, up to the one that stopped the run."""

    @property
    def passed(self) -> bool:
        return not any(stage.status in ("failed", "partial") for stage in self.stages)

    @property
    def lost(self) -> dict[str, str]:
        """The nodes that the run went on without, and why."""
        return {name: why for stage in self.stages for name, why in stage.lost.items()}
