"""Unattended operation: what fences a node, who is told, and how nodes are screened."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.letter_case import LowerCaseKeys
from rackwright.document.schema import Section, describe
from rackwright.document.types import Image, Label, LocalPath, OneOrMore, WrittenAsText, matching
from rackwright.document.units import BytesPerSecond, Seconds, number
from rackwright.spec.access import EnvironmentVariable

Level = Literal["fence", "warn", "ignore"]
Topic = Literal[
    "fenced",
    "faulty",
    "waiting",
    "powered-off",
    "returned",
    "warning",
    "limit",
    "alert",
    "resolved",
    "queued",
    "running",
    "retried",
    "failed",
    "done",
]
Limit = Annotated[
    str, matching(r"[1-9]\d{0,5}|(100|\d{1,2}(\.\d+)?) ?%", "a limit", "write it like 5% or 12")
]
WebAddress = Annotated[
    str,
    matching(r"https?://[\w.:/~%+-]+", "a URL", "write it like http://alertmanager.example.com"),
]
Xid = Annotated[str, matching(r"[1-9]\d{0,2}", "an Xid", "write its number, like 63")]


def _share(value: Any) -> float:
    if not 0 < (share := number(value)) < 0.5:
        raise SpecError(f"{describe(value)} is not between 0 and 50%", "write it like 10%")
    return share


class Receiver(Section):
    type: Literal["feishu", "slack", "webhook"] = "webhook"
    url_env: EnvironmentVariable
    """The variable that holds its URL. For a chat, the URL is the credential."""
    secret_env: EnvironmentVariable | None = None
    """The variable that holds the key with which messages are signed."""
    ca: LocalPath | None = None
    events: Annotated[tuple[Topic, ...], OneOrMore] = ()
    """By default, all."""

    @model_validator(mode="after")
    def _signed(self) -> Self:
        if self.type == "slack" and self.secret_env:
            raise SpecError("Slack takes no signature", "remove it", ("secret_env",))
        if self.type != "slack" and not self.secret_env:
            raise SpecError("its messages have no key to be signed with", "add 'secret_env'")
        return self


Receivers = Annotated[tuple[Receiver, ...], OneOrMore]


class Screen(Section):
    image: Image | None = None
    """With nccl-tests, Open MPI and an SSH server. Without it, the hosts need those."""
    command: str | None = Field(None, min_length=1)
    """For the shell of a group's first node. By default, all_reduce_perf under mpirun."""
    floor: BytesPerSecond | None = None
    """The least bus bandwidth with which a pair passes. By default it comes from the catalogue."""
    tolerance: Annotated[float, BeforeValidator(_share), WrittenAsText] = 0.1
    timeout: Seconds = 300


class Health(Section):
    fence: bool = True
    """Off, faults are only reported."""
    limit: Limit = "5%"
    """The most workers that may be fenced at once."""
    silent_after: Seconds = 60
    """From when Kubernetes has given a node up."""
    power_off: bool = True
    """With `access.bmc`. Off, a silent node's jobs wait for `rackwright stopped`."""
    xids: dict[Xid, Level] = {}
    findings: Annotated[dict[Label, Level], LowerCaseKeys] = {}
    """By check, or by kind of finding."""
    notify: Receivers = ()
    alertmanager: WebAddress | None = None
    """Where alerts are read for `notify`. By default, the one in the namespace of `monitoring`."""
    tickets: Receivers = ()
    screen: Screen | None = None
