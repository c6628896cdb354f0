"""Why a node is fenced, and the annotation in which the controller records it."""

import json
from dataclasses import dataclass
from typing import Literal

from rackwright.agent.kube import Item

FenceKind = Literal["fault", "silent", "screening"]


@dataclass(frozen=True)
class FenceReason:
    kind: FenceKind
    reason: str
    since: float
    """For display only, since it may come from the node's own clock."""
    proof: Literal["proven", "pending", "stale"] = "proven"
    """Pending until the controller has timed it, and stale once no agent repeats it."""


@dataclass(frozen=True)
class FenceRecord:
    """One fence of one node. The fields' names are the annotation's keys, which must not change."""

    id: str
    kind: FenceKind
    since: int
    reason: str
    repair: str | None = None
    """The last token that `rackwright repaired` had left. Another one means a new repair."""
    work: tuple[str, ...] = ()
    """The jobs that the node ran, each as NAMESPACE/NAME."""
    needs_repair: str = ""
    """Why the node may not return until it is repaired."""
    failed_screening: bool = False

    @classmethod
    def parse(cls, data: Item) -> "FenceRecord | None":
        """Return the record in an annotation's JSON, or None if it lacks a required key."""
        if not {"id", "kind", "since", "reason"} <= data.keys():
            return None
        return cls(
            data["id"],
            data["kind"],
            data["since"],
            data["reason"],
            repair=data.get("repair"),
            work=tuple(work) if isinstance(work := data.get("work"), list) else (),
            needs_repair=data.get("needs_repair") or "",
            failed_screening=bool(data.get("failed_screening")),
        )

    def as_data(self) -> Item:
        """Return the annotation's content, which has the last two fields only if they are set."""
        data = dict(vars(self))
        for key in ("needs_repair", "failed_screening"):
            if not data[key]:
                del data[key]
        return data

    def annotation(self) -> str:
        """Return the JSON text that is stored in the Node's annotation."""
        return json.dumps(self.as_data())
