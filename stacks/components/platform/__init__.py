"""The platform: what has to run in the cluster before researchers can work."""

from collections.abc import Mapping
from pathlib import Path

import pulumi
from pulumi_kubernetes.core import v1 as core

from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import SYSTEM_NAMESPACE

from .declarer import PlatformDeclarer, declare_components
from .devices.ascend_device_plugin import declare_driver_claims
from .devices.nvidia_plugin import declare_nvidia_plugins
from .fleet_queue import declare_worker_access
from .health import declare_health
from .s3_gateways import declare_s3_gateways
from .workspaces import declare_workspaces


class Platform(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        plan: ClusterPlan,
        namespace: core.Namespace,
        opts: pulumi.ResourceOptions | None = None,
        *,
        tenants: Mapping[str, core.Namespace] | None = None,
        folder: Path = Path(),
    ) -> None:
        """`tenants` maps each tenant to its namespace. Paths in the spec start from `folder`."""
        super().__init__("rackwright:index:Platform", name, None, opts)
        namespaces = {SYSTEM_NAMESPACE: namespace, **(tenants or {})}
        declarer = PlatformDeclarer(self, plan, namespaces, folder)
        declare_components(declarer, "platform")
        # These follow from other sections of the spec. None of them depends on another.
        declare_nvidia_plugins(declarer)
        declare_driver_claims(declarer)
        declare_s3_gateways(declarer, declarer.credentials)
        declare_health(declarer, declarer.credentials)
        declare_workspaces(declarer)
        self.queue_access = declare_worker_access(declarer)
        self.installed = declarer.installed
        self.register_outputs({"installed": self.installed})
