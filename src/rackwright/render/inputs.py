"""What a renderer is given, and what it yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rackwright.plan import ClusterPlan

if TYPE_CHECKING:
    from rackwright.agent.parsers.discovered import Discovery

File = tuple[str, str | bytes]
"""A path under the cluster's folder, and the content."""


@dataclass(frozen=True)
class Inputs:
    cluster: ClusterPlan
    discoveries: Sequence["Discovery"] = ()
