"""The platform: what has to run in the cluster before researchers can work."""

from collections.abc import Mapping
from pathlib import Path

import pulumi
from pulumi_kubernetes.core import v1 as core

from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import SYSTEM_NAMESPACE

from ..credentials import Credentials
from ..objects import Declarer
from .addresses import declare_addresses
from .certificate_expiry import declare_expiry_alert
from .devices import declare_devices
from .dragonfly import declare_dragonfly
from .fleet_queue import declare_worker_access
from .gateway import declare_gateway
from .health import declare_health
from .health_agent import declare_health_agent
from .image_caches import declare_cluster_caches, declare_preheat
from .isolation import declare_isolation
from .logs import declare_logs
from .monitoring import declare_monitoring
from .openshift_monitoring import declare_openshift_monitoring
from .queues import declare_queues
from .rails import declare_rails
from .registry import declare_registry
from .replacement import declare_replacement_guards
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
        """`tenants` has their namespaces. Paths in the spec start from `folder`."""
        super().__init__("rackwright:index:Platform", name, None, opts)
        declarer = Declarer(self, plan, {SYSTEM_NAMESPACE: namespace, **(tenants or {})}, folder)
        credentials = Credentials(declarer)
        declare_monitoring(declarer, credentials)  # first, since it defines the monitors' kinds
        declare_expiry_alert(declarer, plan.name)
        declare_logs(declarer)
        declare_devices(declarer)
        declare_rails(declarer)
        declare_addresses(declarer)
        declare_cluster_caches(declarer)
        declare_dragonfly(declarer, credentials)
        declare_preheat(declarer)
        declare_registry(declarer, credentials)
        declare_gateway(declarer, credentials)
        declare_s3_gateways(declarer, credentials)
        guards = declare_isolation(declarer)
        queues = declare_queues(declarer)
        declare_replacement_guards(declarer)
        declare_workspaces(declarer, credentials, [*guards, *queues])
        declare_health(declarer, credentials)
        declare_health_agent(declarer)
        declare_openshift_monitoring(declarer)
        self.queue_access = declare_worker_access(declarer)
        self.installed = declarer.installed
        self.register_outputs({"installed": self.installed})
