"""Declares platform components, each through the stack module that has its module's name."""

from collections.abc import Mapping
from pathlib import Path

import pulumi

from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import in_order
from rackwright.spec.components import COMPONENTS, Parent

from ..credentials import Credentials
from ..objects import Declarer


class PlatformDeclarer(Declarer):
    def __init__(
        self,
        parent: pulumi.Resource,
        plan: ClusterPlan,
        namespaces: Mapping[str, pulumi.Resource],
        folder: Path,
    ) -> None:
        super().__init__(parent, plan, namespaces, folder)
        self.credentials = Credentials(self)


def declare_components(declarer: Declarer, parent: Parent) -> None:
    """Call `declare` for each component under `parent` that is `on` or that the site runs."""
    for name in in_order(declarer.plan, parent):
        COMPONENTS.counterpart(name, __name__.rpartition(".")[0]).declare(declarer)
