"""Labels to print: for each rack, one for each end of every cable that is pulled from it."""

from collections.abc import Iterator

from rackwright.render.cable_ends import by_rack
from rackwright.render.inputs import File, Inputs
from rackwright.render.jinja import fill


def files(inputs: Inputs) -> Iterator[File]:
    """Yield a page of labels for each rack from which a cable is pulled."""
    for rack, ends in by_rack(inputs.cluster).items():
        if pulled := [end for end in ends if end.pull]:
            yield f"labels/{rack}.html", fill("cable_labels.html.j2", rack=rack, ends=pulled)
