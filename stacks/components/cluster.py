"""Namespaces, and each tenant's access and quota."""

import pulumi
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.rbac import v1 as rbac

from rackwright.plan import ClusterPlan
from rackwright.plan.kubernetes import GPU_RESOURCES, LABEL
from rackwright.spec.platform import Quota, Tenant

from .metadata import metadata
from .quantities import canonical

SYSTEM_NAMESPACE = "rackwright-system"
_SECURITY = "pod-security.kubernetes.io/enforce"
_RBAC = "rbac.authorization.k8s.io"


class Cluster(pulumi.ComponentResource):
    def __init__(
        self, name: str, plan: ClusterPlan, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("rackwright:index:Cluster", name, None, opts)
        self.system = core.Namespace(
            SYSTEM_NAMESPACE,
            metadata=metadata(SYSTEM_NAMESPACE, labels={_SECURITY: "privileged"}),
            opts=pulumi.ResourceOptions(parent=self),
        )
        self.namespaces = {SYSTEM_NAMESPACE: self.system}
        self.tenants: dict[str, object] = {}
        for tenant_name, tenant in plan.spec.tenants.items():
            self.namespaces[tenant_name] = self._tenant(tenant_name, tenant)
            self.tenants[tenant_name] = {"namespace": tenant_name, "quota": _limits(tenant.quota)}
        self.register_outputs({"tenants": self.tenants})

    def _tenant(self, name: str, tenant: Tenant) -> core.Namespace:
        labels = {
            f"{LABEL}tenant": name,
            _SECURITY: "privileged" if tenant.privileged else "baseline",
        }
        namespace = core.Namespace(
            f"tenant-{name}",
            metadata=metadata(name, None, labels, {f"{LABEL}description": tenant.description}),
            # Deleting a namespace deletes its volume claims. A removed tenant only loses access.
            opts=pulumi.ResourceOptions(parent=self, retain_on_delete=True),
        )
        child = pulumi.ResourceOptions(parent=self)
        for role, groups in (("edit", tenant.groups), ("view", tenant.viewers)):
            if groups:
                rbac.RoleBinding(
                    f"{name}-{role}",
                    metadata=metadata(f"tenant-{role}", namespace),
                    role_ref=rbac.RoleRefArgs(api_group=_RBAC, kind="ClusterRole", name=role),
                    subjects=[
                        rbac.SubjectArgs(api_group=_RBAC, kind="Group", name=group)
                        for group in groups
                    ],
                    opts=child,
                )
        if limits := _limits(tenant.quota):
            core.ResourceQuota(
                f"{name}-quota",
                metadata=metadata("tenant", namespace),
                spec=core.ResourceQuotaSpecArgs(hard=limits),
                opts=child,
            )
        return namespace


def _limits(quota: Quota) -> dict[str, str]:
    limits = {"requests.cpu": quota.cpus, "requests.memory": quota.memory}
    limits |= {f"requests.{resource}": quota.gpus for resource in GPU_RESOURCES.values()}
    return {key: canonical(value) for key, value in limits.items() if value is not None}
