"""OpenShift's monitoring of user projects reads a namespace's pods only for a monitor in it."""

from rackwright.plan.nodes.health import CONTROLLER, openshift_alertmanager
from rackwright.plan.platform.adoption import is_openshift
from rackwright.plan.platform.components import SYSTEM_NAMESPACE, chart_of, namespace_of

from ...objects import RBAC, Declarer, manifest
from .monitors import workload_monitors


def declare_openshift_monitoring(declarer: Declarer) -> None:
    """Declare the tenants' monitors and our readers' rights, if OpenShift does the monitoring."""
    plan = declarer.plan
    if not is_openshift(plan) or declarer.installs("monitoring"):
        return
    for tenant in plan.spec.tenants:
        for wanted in workload_monitors(tenant):
            declarer.add(wanted)
    if alertmanager := openshift_alertmanager(plan):
        account = {"kind": "ServiceAccount", "name": CONTROLLER, "namespace": SYSTEM_NAMESPACE}
        role, name = (
            {"apiGroup": RBAC, "kind": "Role", "name": alertmanager.role},
            "rackwright-health",
        )
        reader = manifest(f"{RBAC}/v1", "RoleBinding", name, alertmanager.namespace, roleRef=role)
        declarer.add(reader | {"subjects": [account]})
    if declarer.installs("autoscaler"):
        name, namespace = chart_of(plan, "autoscaler").name, namespace_of(plan, "autoscaler")
        binding = {
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-monitoring-view"},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        }
        declarer.add(manifest(f"{RBAC}/v1", "ClusterRoleBinding", namespace, None, **binding))
