"""What the fleet's clusters share, declared in the one that hosts it."""

from collections.abc import Mapping
from pathlib import Path

import pulumi

from rackwright.plan import ClusterPlan
from rackwright.spec.storage import CENTRAL

from .objects import Declarer
from .platform.declarer import declare_components
from .platform.fleet_queue import declare_fleet_queue
from .platform.observability.certificate_expiry import declare_expiry_alert
from .storage.central import declare_central_store


class Central(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        host: ClusterPlan,
        workers: Mapping[str, pulumi.Output[str]],
        opts: pulumi.ResourceOptions | None = None,
        *,
        folder: Path = Path(),
    ) -> None:
        """`workers` has the kubeconfig with which the fleet's queue reaches each of them."""
        super().__init__("rackwright:index:Central", name, None, opts)
        declarer = Declarer(self, host, {}, folder)
        declare_central_store(declarer)
        declare_components(declarer, "central")
        declare_expiry_alert(declarer, CENTRAL)
        declare_fleet_queue(declarer, workers)
        self.installed = declarer.installed
        self.register_outputs({"installed": self.installed})
