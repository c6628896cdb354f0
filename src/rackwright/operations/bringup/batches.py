"""The order in which nodes are brought up."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rackwright.operations.bringup.precheck import PrecheckResult
from rackwright.render.roles import DISRUPTIVE

LARGEST = 100
LARGEST_CAREFUL = 50


class Batch(NamedTuple):
    surveys: Sequence[PrecheckResult]
    careful: bool
    """Whether the nodes are in service, and the roles may take them out of service."""


def batches(
    surveys: Sequence[PrecheckResult], workers: int, size: int | None, *, rebooting: bool
) -> Iterator[Batch]:
    """Yield control nodes one at a time, then what disturbs nobody, then the rest by tenths."""

    def careful(survey: PrecheckResult) -> bool:
        disturbed = survey.drains or not DISRUPTIVE.isdisjoint(survey.pending)
        return survey.in_service and (rebooting or disturbed)

    controls = [survey for survey in surveys if survey.node.role == "control-plane"]
    # A member goes before a new control node, which can join only a cluster of its own version.
    for survey in sorted(controls, key=lambda survey: not survey.in_service):
        yield Batch([survey], careful(survey))
    for kind, usual in ((False, LARGEST), (True, min(max(workers // 10, 1), LARGEST_CAREFUL))):
        rest = [s for s in surveys if s.node.role != "control-plane" and careful(s) == kind]
        for start in range(0, len(rest), size or usual):
            yield Batch(rest[start : start + (size or usual)], kind)
