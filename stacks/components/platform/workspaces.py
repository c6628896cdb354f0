"""What a tenant finds in its namespace: the cluster's profile, its rights and its workloads."""

from rackwright.operations.jobs.namespace import PROFILE
from rackwright.plan.platform.profile import open_pools, profiles, settings_name
from rackwright.plan.platform.queues import fleet_tenants
from rackwright.render.workloads import manifests
from rackwright.render.workloads.pods import CONFIG, SSH_SECRET, scripts

from ..certificates import trust_bundle
from ..objects import RBAC, Declarer, manifest, rule
from .declarer import PlatformDeclarer

_READ = "get list watch"
_QUEUES = rule("kueue.x-k8s.io", "workloads localqueues", _READ)
_WRITE = f"{_READ} create update patch delete deletecollection"


def declare_workspaces(declarer: PlatformDeclarer) -> None:
    """Declare each tenant's rights, profile, SSH key, dev machines and inference services.

    The workloads wait for the declarer's prerequisites, or they would miss their queues and guards.
    """
    plan = declarer.plan
    _rights(declarer)
    trust = trust_bundle(declarer)
    for name, profile in profiles(plan).items():
        data = {PROFILE: profile.model_dump_json(), "ca.crt": trust, **scripts()}
        needed = [
            declarer.add(manifest("v1", "ConfigMap", CONFIG, name, data=data)),
            declarer.secret(SSH_SECRET, name, declarer.credentials.ssh_key(name)),
        ]
        for model, pool in open_pools(profile.pools).items() if name in fleet_tenants(plan) else ():
            declarer.add(manifest("v1", "ConfigMap", settings_name(model), name, data=pool.env))
        tenant = plan.spec.tenants[name]
        for workload_name, workload in (*tenant.dev.items(), *tenant.inference.items()):
            for wanted in manifests(workload_name, workload, profile):
                declarer.add(wanted, *needed, *declarer.prerequisites)


def _rights(declarer: Declarer) -> None:
    """Grant the rights to JobSets and queues, which Kubernetes' `edit` and `view` lack."""
    tenants = declarer.plan.spec.tenants
    editors = {name: tenant.groups for name, tenant in tenants.items() if tenant.groups}
    viewers = {name: tenant.viewers for name, tenant in tenants.items() if tenant.viewers}
    for role, verbs, groups in (
        ("rackwright-edit", _WRITE, editors),
        ("rackwright-view", _READ, viewers),
    ):
        if groups:
            rules = [rule("jobset.x-k8s.io", "jobsets", verbs), _QUEUES]
            cluster_role = declarer.add(manifest(f"{RBAC}/v1", "ClusterRole", role, rules=rules))
            for tenant, names in groups.items():
                subjects = [{"apiGroup": RBAC, "kind": "Group", "name": name} for name in names]
                declarer.bind(role, tenant, cluster_role, subjects)
