"""Namespaces, and each tenant's access and quota."""

import pulumi
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.rbac import v1 as rbac

from rackwright.agent.vendor import gpu_resources
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import LABEL, has, pools_of
from rackwright.plan.platform.components import SYSTEM_NAMESPACE as SYSTEM_NAMESPACE
from rackwright.plan.platform.queues import QUEUED
from rackwright.spec.platform import Quota, Tenant

from .metadata import KEEP, metadata
from .objects import RBAC, SECURITY
from .quantities import canonical


class Cluster(pulumi.ComponentResource):
    def __init__(
        self, name: str, plan: ClusterPlan, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("rackwright:index:Cluster", name, None, opts)
        self._plan = plan
        self.system = core.Namespace(
            SYSTEM_NAMESPACE,
            metadata=metadata(SYSTEM_NAMESPACE, labels={SECURITY: "privileged"}),
            opts=pulumi.ResourceOptions(parent=self),
        )
        self.namespaces = {SYSTEM_NAMESPACE: self.system}
        self.tenants: dict[str, object] = {}
        for tenant_name, tenant in plan.spec.tenants.items():
            self.namespaces[tenant_name] = self._tenant(tenant_name, tenant)
            self.tenants[tenant_name] = {
                "namespace": tenant_name,
                "quota": _limits(self._plan, tenant.quota),
            }
        self.register_outputs({"tenants": self.tenants})

    def _tenant(self, name: str, tenant: Tenant) -> core.Namespace:
        labels = {
            f"{LABEL}tenant": name,
            SECURITY: "privileged" if tenant.privileged else "baseline",
        } | ({QUEUED: "true"} if has(self._plan, "kueue") else {})
        namespace = core.Namespace(
            f"tenant-{name}",
            metadata=metadata(
                name, None, labels, KEEP | {f"{LABEL}description": tenant.description}
            ),
            # Deleting a namespace deletes its volume claims. A removed tenant only loses access.
            opts=pulumi.ResourceOptions(parent=self, retain_on_delete=True),
        )
        child = pulumi.ResourceOptions(parent=self)
        for role, groups in (("edit", tenant.groups), ("view", tenant.viewers)):
            if groups:
                rbac.RoleBinding(
                    f"{name}-{role}",
                    metadata=metadata(f"tenant-{role}", namespace),
                    role_ref=rbac.RoleRefArgs(api_group=RBAC, kind="ClusterRole", name=role),
                    subjects=[
                        rbac.SubjectArgs(api_group=RBAC, kind="Group", name=group)
                        for group in groups
                    ],
                    opts=child,
                )
        if limits := _limits(self._plan, tenant.quota):
            core.ResourceQuota(
                f"{name}-quota",
                metadata=metadata("tenant", namespace),
                spec=core.ResourceQuotaSpecArgs(hard=limits),
                opts=child,
            )
        return namespace


def _limits(plan: ClusterPlan, quota: Quota) -> dict[str, str]:
    limits = {"requests.cpu": quota.cpus, "requests.memory": quota.memory}
    vendors = [vendor for vendor in gpu_resources() if vendor == "nvidia" or pools_of(plan, vendor)]
    limits |= {f"requests.{gpu_resources()[vendor]}": quota.gpus for vendor in vendors}
    return {key: canonical(value) for key, value in limits.items() if value is not None}
