"""The files of a cluster's scheduler."""

from collections.abc import Iterator

from rackwright.plan.schedulers import scheduler_of
from rackwright.render.inputs import File, Inputs


def files(inputs: Inputs) -> Iterator[File]:
    """Yield the files that the cluster's scheduler renders, under `scheduler/`."""
    for path, text in scheduler_of(inputs.cluster).files(inputs.cluster):
        yield f"scheduler/{path}", text
