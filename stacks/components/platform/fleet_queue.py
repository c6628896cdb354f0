"""MultiKueue: one queue on the central cluster, whose jobs run in whichever worker has room."""

from collections import Counter
from collections.abc import Mapping

import pulumi

from rackwright.plan.nodes.devices import SHARED_GPU
from rackwright.plan.platform.components import SYSTEM_NAMESPACE, namespace_of
from rackwright.plan.platform.queues import (
    ANY_NODE,
    FLEET_QUEUE,
    Allowance,
    Flavor,
    flavors,
    fleet_tenants,
    fleet_workers,
)

from ..objects import RBAC, Declarer, manifest, rule, with_metadata
from .tenants.kueue import (
    KUEUE,
    cluster_queue,
    flavor,
    local_queue,
    resource_groups,
    topology,
    uncounted_in,
)

_ACCOUNT = "fleet-queue"
_READ, _WRITE = "get list watch", "create delete update patch"


def declare_worker_access(declarer: Declarer) -> pulumi.Output[dict[str, str]] | None:
    """Declare the account of the fleet queue's host in this worker, and return its token.

    The account can start work only in the tenants that the clusters share.
    """
    plan = declarer.plan
    if not plan.fleet.central or plan.name not in plan.fleet.central.queue:
        return None
    kinds = {
        "jobset.x-k8s.io": "jobsets",
        "kueue.x-k8s.io": "workloads workloads/status",
    }
    # It watches every kind that Kueue does.
    watched = kinds | {"": "pods", "apps": "statefulsets", "batch": "jobs"}
    reads = [rule(group, names, _READ) for group, names in watched.items()]
    reads.append(rule("kueue.x-k8s.io", "clusterqueues localqueues", _READ))
    account = declarer.account(_ACCOUNT, SYSTEM_NAMESPACE, reads)
    name, writes = f"rackwright-{_ACCOUNT}-jobs", [rule(g, n, _WRITE) for g, n in kinds.items()]
    role = declarer.add(manifest(f"{RBAC}/v1", "ClusterRole", name, rules=writes))
    subject = {"kind": "ServiceAccount", "name": _ACCOUNT, "namespace": SYSTEM_NAMESPACE}
    for tenant in fleet_tenants(plan):
        declarer.bind(name, tenant, role, [subject])
    token = manifest(
        "v1",
        "Secret",
        _ACCOUNT,
        SYSTEM_NAMESPACE,
        type="kubernetes.io/service-account-token",
        data=None,
    )
    token = with_metadata(token, annotations={"kubernetes.io/service-account.name": _ACCOUNT})
    return declarer.add(token, account, additional_secret_outputs=["data"]).data


def declare_fleet_queue(declarer: Declarer, kubeconfigs: Mapping[str, pulumi.Output[str]]) -> None:
    """Declare MultiKueue's workers, and a queue for each tenant that the clusters share."""
    plan, clusters = declarer.plan, []
    if not kubeconfigs:
        return
    for name, kubeconfig in kubeconfigs.items():
        secret = declarer.secret(
            f"worker-{name}", namespace_of(plan, "kueue"), {"kubeconfig": kubeconfig}
        )
        source = {"kubeConfig": {"locationType": "Secret", "location": f"worker-{name}"}}
        wanted = manifest(KUEUE, "MultiKueueCluster", name, spec={"clusterSource": source})
        clusters.append(declarer.add(wanted, secret))
    config = manifest(KUEUE, "MultiKueueConfig", FLEET_QUEUE, spec={"clusters": list(kubeconfigs)})
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": config["kind"], "name": FLEET_QUEUE}
    dispatch = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}
    check = manifest(KUEUE, "AdmissionCheck", FLEET_QUEUE, spec=dispatch)
    total: Counter[str] = Counter()
    for kind in (kind for worker in fleet_workers(plan) for kind in flavors(worker)):
        total.update({name: n for name, n in kind.capacity.items() if name != SHARED_GPU})
    # The workers' own queues enforce each tenant's quota, and place the job.
    anywhere = Flavor(FLEET_QUEUE, (), ANY_NODE, FLEET_QUEUE, dict(total))
    needed = (
        declarer.add(check, declarer.add(config, *clusters)),
        declarer.add(flavor(anywhere), declarer.add(topology(FLEET_QUEUE, "fabric"))),
    )
    parts = {(FLEET_QUEUE, name): Allowance(count) for name, count in total.items()}
    spec = {
        "admissionChecksStrategy": {"admissionChecks": [{"name": FLEET_QUEUE}]},
        "resourceGroups": resource_groups([anywhere], parts, uncounted_in(*fleet_workers(plan))),
    }
    for tenant in fleet_tenants(plan):
        name = f"{FLEET_QUEUE}.{tenant}"
        local_queue(
            declarer,
            FLEET_QUEUE,
            tenant,
            name,
            declarer.add(cluster_queue(name, tenant, spec), *needed),
        )
