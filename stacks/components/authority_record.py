"""Records in the cluster which authority issues its certificates, and refuses any other."""

from pathlib import Path

import pulumi

from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.project.tls.store import foreign_authority, lineage

from .certificates import authority
from .objects import Declarer, manifest


class AuthorityRecord(pulumi.ComponentResource):
    """A ConfigMap that names the authority, and ends any update that brings another one.

    That happens when an operator has neither the state folder nor `fleet-ca.crt`.
    """

    def __init__(
        self, name: str, plan: ClusterPlan, opts: pulumi.ResourceOptions, *, folder: Path
    ) -> None:
        super().__init__("rackwright:index:AuthorityRecord", name, None, opts)
        self.agrees: pulumi.Input[list[pulumi.Resource]] = []
        """As `depends_on`, it holds back whatever would receive a certificate."""
        if not plan.fleet.authority:  # the site's is named by the spec, and never made
            declarer = Declarer(self, plan, {}, folder)
            ours = {"lineage": lineage(authority(declarer).chain)}
            # Pulumi's state keeps the first value. Where that is lost too, the API server does.
            wanted = manifest("v1", "ConfigMap", name, SYSTEM_NAMESPACE, immutable=True, data=ours)
            record = declarer.add(wanted, ignore_changes=["data"])

            def compare(recorded: dict[str, str]) -> list[pulumi.Resource]:
                if (recorded or {}).get("lineage", ours["lineage"]) != ours["lineage"]:
                    raise pulumi.RunError(foreign_authority(f"The cluster {plan.name}"))
                return []

            self.agrees = record.data.apply(compare)
        self.register_outputs({})
