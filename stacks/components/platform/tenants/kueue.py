"""Kueue, and a queue for each tenant."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
from pulumi_kubernetes.admissionregistration.v1 import MutatingWebhookConfigurationPatch

from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.devices import RDMA_RESOURCE
from rackwright.plan.nodes.pod_rdma import queued_resources
from rackwright.plan.platform.components import namespace_of
from rackwright.plan.platform.queues import (
    COHORT,
    DEFAULT_QUEUE,
    FLEET_QUEUE,
    PRIORITIES,
    QUEUED,
    TOPOLOGIES,
    Allowance,
    Flavor,
    allowances,
    flavors,
    fleet_tenants,
    fleet_workers,
)
from rackwright.render.workloads.pods import KIND
from rackwright.render.workloads.quantities import canonical

from ...metadata import FORCE
from ...objects import After, Declarer, Manifest, manifest, with_metadata
from .jobset import controller_values
from .replacement import guard_lost_worker

KUEUE = "kueue.x-k8s.io/v1beta2"
_A_CENTURY = "876000h"
UNCOUNTED = {
    "cpu": "10M",
    "memory": "10P",
    "ephemeral-storage": "10P",
    "hugepages-2Mi": "10P",
    "hugepages-1Gi": "10P",
    RDMA_RESOURCE: "1M",
}
"""Kueue admits nothing that asks for a resource without a quota. Nodes have to fit these anyway."""


def uncounted_in(*clusters: ClusterPlan) -> dict[str, str]:
    """Return `UNCOUNTED` with these clusters' adopted RDMA resources, which go with the GPUs."""
    theirs = (name for cluster in clusters for name in queued_resources(cluster))
    return UNCOUNTED | dict.fromkeys(theirs, UNCOUNTED[RDMA_RESOURCE])


def declare(declarer: Declarer) -> None:
    """Declare Kueue's release, and the flavors and queues that the tenants' workloads wait for."""
    values = _values(declarer, controller_values(declarer.plan))
    declarer.prerequisites += _queues(declarer, declarer.release("kueue", values, wait=True))
    if fleet_workers(declarer.plan):
        guard_lost_worker(declarer)


def _queues(declarer: Declarer, kueue: After) -> list[pulumi.Resource]:
    """Declare the flavors and each tenant's queues, and return what a workload waits for."""
    plan = declarer.plan
    kinds = flavors(plan)
    topologies = {
        name: declarer.add(topology(name, name), kueue)
        for name in dict.fromkeys(f.topology for f in kinds)
    }
    shared: list[pulumi.Resource] = [declarer.add(flavor(f), topologies[f.topology]) for f in kinds]
    for name, value in PRIORITIES.items():
        shared.append(
            declarer.add(manifest(KUEUE, "WorkloadPriorityClass", name, value=value), kueue)
        )
    if kueue:
        shared.append(_queue_data_workers_singly(kueue))
    if not kinds:
        return shared
    parts = allowances(plan)
    shared.append(declarer.add(_cohort(kinds, list(parts.values())), *shared))
    queues: list[pulumi.Resource] = []
    for tenant, tenant_allowances in parts.items():
        spec = _tenant_spec(kinds, tenant_allowances, uncounted_in(plan))
        queue = declarer.add(cluster_queue(tenant, tenant, spec), *shared)
        takes_fleet_work = tenant in fleet_tenants(plan) and not fleet_workers(plan)
        for name in (DEFAULT_QUEUE, *([FLEET_QUEUE] if takes_fleet_work else [])):
            queues.append(local_queue(declarer, name, tenant, tenant, queue))
    return queues


def _queue_data_workers_singly(kueue: pulumi.Resource) -> pulumi.Resource:
    """Make Kueue's webhook pass over data Jobs, so that each pod is queued on its own.

    Kueue admits a Job only whole, and keeps its places on the nodes until its last pod ends.
    """
    others = {"matchExpressions": [{"key": KIND, "operator": "NotIn", "values": ["data"]}]}
    hooks: list[Any] = [{"name": "mjob.kb.io", "objectSelector": others}]
    return MutatingWebhookConfigurationPatch(
        "kueue-data-workers",
        metadata={"name": "kueue-mutating-webhook-configuration", "annotations": FORCE},
        webhooks=hooks,
        # A refresh compares the list by position, and so would always find a difference.
        opts=pulumi.ResourceOptions(parent=kueue, ignore_changes=["webhooks"]),
    )


def _values(declarer: Declarer, controller: Manifest) -> Manifest:
    configuration = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "metrics": {"enableClusterQueueResources": True},
        "leaderElection": {"leaderElect": True},
        "clientConnection": {"qps": 300, "burst": 500},
        "controller": {
            "groupKindConcurrency": {"Job.batch": 5, "Pod": 5, "Workload.kueue.x-k8s.io": 10}
        },
        # Only tenants' namespaces, so that its webhooks never hold the system's pods up.
        "managedJobsNamespaceSelector": {"matchLabels": {QUEUED: "true"}},
        "waitForPodsReady": {"timeout": "30m", "recoveryTimeout": "15m"},
        "integrations": {
            "frameworks": [
                "batch/job",
                "jobset.x-k8s.io/jobset",
                "pod",
                "deployment",
                "statefulset",
            ]
        },
    }
    if fleet_workers(declarer.plan):
        # A worker that does not answer may still run its jobs, so they are never handed on.
        configuration["multiKueue"] = {"workerLostTimeout": _A_CENTURY}
    # Placement keeps every node and pod in memory.
    memory = {"requests": {"memory": "512Mi"}, "limits": {"memory": "8Gi"}}
    return {
        "controllerManager": controller | {"manager": {"resources": memory}},
        "managerConfig": {"controllerManagerConfigYaml": json.dumps(configuration)},
        "enablePrometheus": declarer.has("monitoring"),
        "metrics": {"prometheusNamespace": namespace_of(declarer.plan, "monitoring")},
    }


def topology(name: str, shape: str) -> Manifest:
    """Return a Kueue Topology with the levels that `TOPOLOGIES` has for `shape`."""
    levels = [{"nodeLabel": label} for label in TOPOLOGIES[shape]]
    return manifest(KUEUE, "Topology", name, spec={"levels": levels})


def flavor(kind: Flavor) -> Manifest:
    """Return the ResourceFlavor that selects a flavor's nodes and names their topology."""
    spec = {"nodeLabels": kind.labels, "topologyName": kind.topology}
    return manifest(KUEUE, "ResourceFlavor", kind.name, spec=spec)


def resource_groups(
    kinds: Sequence[Flavor],
    parts: Mapping[tuple[str, str], Allowance],
    uncounted: Mapping[str, str],
) -> list[Manifest]:
    """Return a queue's quotas. Every flavor has to list every resource, in the same order."""
    counted = sorted({resource for kind in kinds for resource in kind.capacity})

    def quota(kind: Flavor, resource: str) -> Manifest:
        part = parts.get((kind.name, resource), Allowance(0))
        amounts = {
            "nominalQuota": part.guaranteed,
            "borrowingLimit": part.borrow,
            "lendingLimit": part.lend,
        }
        return {"name": resource} | {k: canonical(v) for k, v in amounts.items() if v is not None}

    plenty = [{"name": name, "nominalQuota": amount} for name, amount in uncounted.items()]
    quotas = [{"name": k.name, "resources": [quota(k, r) for r in counted] + plenty} for k in kinds]
    covered = [*counted, *uncounted]
    return [{"coveredResources": covered, "flavors": quotas}] if covered else []


def _cohort(
    kinds: Sequence[Flavor], tenants: Sequence[Mapping[tuple[str, str], Allowance]]
) -> Manifest:
    """Return the Cohort, which holds the GPUs that no tenant is guaranteed, for all to borrow."""
    left = {
        key: Allowance(max(0, total - sum(tenant[key].guaranteed for tenant in tenants)))
        for kind in kinds
        for resource, total in kind.capacity.items()
        for key in [(kind.name, resource)]
    }
    groups = resource_groups(kinds, left, {})
    return manifest(KUEUE, "Cohort", COHORT, spec={"resourceGroups": groups} if groups else {})


def _tenant_spec(
    kinds: Sequence[Flavor],
    parts: Mapping[tuple[str, str], Allowance],
    uncounted: Mapping[str, str],
) -> Manifest:
    return {
        "cohortName": COHORT,
        "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
        "resourceGroups": resource_groups(kinds, parts, uncounted),
    }


def cluster_queue(name: str, tenant: str, spec: Manifest) -> Manifest:
    """Return a ClusterQueue that admits work only from one tenant's namespace."""
    only = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": tenant}}}
    # Kueue holds a queue's deletion until its work has ended. That is reported, not waited out.
    wanted = manifest(KUEUE, "ClusterQueue", name, spec=only | spec)
    return with_metadata(wanted, annotations={"pulumi.com/timeoutSeconds": "120"})


def local_queue(
    declarer: Declarer, name: str, tenant: str, leads_to: str, after: After
) -> pulumi.Resource:
    """Declare a tenant's LocalQueue for the ClusterQueue `leads_to`, and return it."""
    spec = {"clusterQueue": leads_to}
    return declarer.add(manifest(KUEUE, "LocalQueue", name, tenant, spec=spec), after)
