"""The events that operations report. Their names and fields are public, as `api.events`."""

from dataclasses import dataclass
from typing import Literal

from rackwright.core.progress import Event, counted

StageStatus = Literal["done", "partial", "resumed", "skipped", "failed"]


# From any operation.


@dataclass(frozen=True)
class Message(Event):
    """A line for a person, whose wording may change."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Warned(Event):
    """Something needs attention, and the operation goes on."""

    warning: str

    def __str__(self) -> str:
        return f"warning: {self.warning}"


@dataclass(frozen=True)
class Waiting(Event):
    reason: str

    def __str__(self) -> str:
        return f"waiting: {self.reason}"


# From `up`, which also reports the events of the operations that it runs.


@dataclass(frozen=True)
class StageStarted(Event):
    """A stage that is resumed or left out with `--skip` ends without having started."""

    stage: str

    def __str__(self) -> str:
        return f"==> {self.stage}"


@dataclass(frozen=True)
class StageEnded(Event):
    stage: str
    status: StageStatus
    summary: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.stage} {self.status}: {self.summary}"


@dataclass(frozen=True)
class ResourceStep(Event):
    """Pulumi has changed a resource, has begun to install a chart, or in a dry run would."""

    stack: str
    kind: str
    name: str
    action: str
    """Pulumi's word, such as `create` in a dry run, then `creating` and `created`."""
    line: str

    def __str__(self) -> str:
        return self.line


# From bring-up.


@dataclass(frozen=True)
class ProbingStarted(Event):
    nodes: int

    def __str__(self) -> str:
        return f"probing {counted(self.nodes, 'node')}"


@dataclass(frozen=True)
class BatchStarted(Event):
    number: int
    total: int
    nodes: tuple[str, ...]

    def __str__(self) -> str:
        more = f" and {len(self.nodes) - 3} more" if self.nodes[3:] else ""
        return f"batch {self.number} of {self.total}: {', '.join(self.nodes[:3])}{more}"


@dataclass(frozen=True)
class RoleStarted(Event):
    role: str

    def __str__(self) -> str:
        return self.role


@dataclass(frozen=True)
class TaskChanged(Event):
    """An Ansible task has changed a node, or in a dry run would."""

    node: str
    role: str
    task: str

    def __str__(self) -> str:
        return f"  {self.node}: {self.task}"


@dataclass(frozen=True)
class NodeFailed(Event):
    node: str
    reason: str

    def __str__(self) -> str:
        return f"  {self.node} FAILED: {self.reason}"


# From verify.


@dataclass(frozen=True)
class ChecksStarted(Event):
    clusters: tuple[str, ...]

    def __str__(self) -> str:
        return f"checking {', '.join(self.clusters)}"


# From screening.


@dataclass(frozen=True)
class PoolChosen(Event):
    """These idle nodes of a pool are screened next, or in a dry run would be."""

    cluster: str
    pool: str
    nodes: tuple[str, ...]
    dry_run: bool

    def __str__(self) -> str:
        verb = "would screen" if self.dry_run else "screening"
        return f"{self.cluster}/{self.pool}: {verb} {counted(len(self.nodes), 'node')}"


@dataclass(frozen=True)
class RoundStarted(Event):
    cluster: str
    pool: str
    description: str

    def __str__(self) -> str:
        return f"{self.pool}: {self.description}"


# From a switch push.


@dataclass(frozen=True)
class SwitchDiffers(Event):
    switch: str
    diff: str
    """Its secrets are masked."""

    def __str__(self) -> str:
        return f"=== {self.switch}\n{self.diff}"


@dataclass(frozen=True)
class SwitchUnreadable(Event):
    switch: str
    error: str
    """It starts with the switch's name."""

    def __str__(self) -> str:
        return f"Cannot read {self.error}"


@dataclass(frozen=True)
class SwitchRolledBack(Event):
    switch: str

    def __str__(self) -> str:
        return f"{self.switch}: rolled back the change of an interrupted push"


@dataclass(frozen=True)
class WaveStarted(Event):
    number: int
    total: int
    switches: tuple[str, ...]

    def __str__(self) -> str:
        return f"wave {self.number} of {self.total}: {', '.join(self.switches)}"


@dataclass(frozen=True)
class SwitchConfigured(Event):
    """The switch's change is confirmed and saved."""

    switch: str

    def __str__(self) -> str:
        return f"{self.switch}: configured"
