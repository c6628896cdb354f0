"""What `verify` looks for in a platform is what the stacks declare."""

from collections import Counter

import pytest

from rackwright.conformance.platform.components import component_of
from rackwright.conformance.platform.operators import KINDS
from rackwright.plan.platform.state import component_states, job_tests, volume_tests
from rackwright.project import Project

from stack_support import declare_example, declare_fleet, everything
from stores import community, declare_stores, enterprise
from support import CONTROL, fleet, gpus, planned

FLEETS = {
    "example": declare_example,
    "everything": lambda folder: declare_fleet(folder, fleet(everything())),
    "community": lambda folder: declare_stores(folder, community()),
    "enterprise": lambda folder: declare_stores(folder, enterprise()),
}


@pytest.fixture(scope="module", params=FLEETS)
def declared(request, tmp_path_factory):
    """Each cluster that has Kubernetes, with its releases and objects."""
    stacks = FLEETS[request.param](folder := tmp_path_factory.mktemp("fleet"))
    plan, found = Project(folder).plan(), []
    for cluster in (cluster for cluster in plan.clusters.values() if cluster.has_api):
        own = [stack for name, stack in stacks.items() if plan.home_of(name) is cluster]
        releases = [r for stack in own for r in stack.of_kind("Release").values()]
        found.append((cluster, releases, [o for stack in own for o in stack.objects()]))
    return found


def test_components_are_looked_for_as_the_stacks_declare_them(declared):
    for cluster, releases, objects in declared:
        states = component_states(cluster)
        subscribed = {o["metadata"]["namespace"] for o in objects if o["kind"] == "Subscription"}
        wanted = {
            (own.namespace, own.release)
            for own in states
            if own.release and own.namespace not in subscribed
        }
        assert wanted == {(release["namespace"], release["name"]) for release in releases}
        workloads = (o for o in objects if o["kind"] in ("Deployment", "DaemonSet", "StatefulSet"))
        counts = Counter(own.name for o in workloads if (own := component_of(o, states)))
        assert counts == {own.name: own.least for own in states if own.prefix and own.least}
        kinds = Counter(o["kind"] for o in objects if o["kind"] in KINDS)
        least = {kind: count for own in states for kind, count in own.kinds.items()}
        assert kinds.keys() <= {*least, *(kind for own in states for kind in own.without_chart)}
        assert all(kinds[kind] >= count for kind, count in least.items())


def test_every_claim_of_a_tenant_and_every_class_with_a_driver_is_tested(declared):
    for cluster, _, objects in declared:
        tests = volume_tests(cluster)
        claims = {
            (o["metadata"]["namespace"], o["metadata"]["name"]): o["spec"].get("storageClassName")
            for o in objects
            if o["kind"] == "PersistentVolumeClaim"
        }
        tenants = {
            key: kind for key, kind in claims.items() if kind and key[0] in cluster.spec.tenants
        }
        assert {key: test.storage_class for test in tests for key in test.claims} == tenants
        assert all(("rackwright-system", test.claim) in claims for test in tests if test.claim)
        volumes = {
            o["metadata"]["name"]: o["spec"] for o in objects if o["kind"] == "PersistentVolume"
        }
        assert all(f"/volumes{t.like[1]}'" in str(volumes[t.like[0]]) for t in tests if t.like)
        provisioned = {
            o["metadata"]["name"]
            for o in objects
            if o["kind"] == "StorageClass"
            and not o["provisioner"].endswith(("no-provisioner", "/bucket"))
        }
        assert provisioned <= {
            t.storage_class for t in tests if t.mounts and not (t.folder or t.like or t.claim)
        }


def test_a_job_is_run_for_each_pool_that_has_gpus_in_service():
    resting = gpus(1, nodes=[{"name": "a-idle-001", "state": "maintenance"}])
    pools = {"control": CONTROL, "gpu": gpus(2), "dev": gpus(1, gpu_shares=4), "idle": resting}
    tests = job_tests(planned(pools | {"amd": gpus(1, "mi300x-8x"), "cpu": gpus(1, "cpu-80")}))
    assert {test.pool: test.resource for test in tests} == {
        "gpu": "nvidia.com/gpu",
        "dev": "nvidia.com/gpu.shared",
        "amd": "amd.com/gpu",
    }


@pytest.mark.parametrize(
    ("kind", "status", "health"),
    [
        ("CacheGroup", {"phase": "Ready"}, "ready"),
        ("CacheGroup", {"phase": "Waiting", "readyStr": "-"}, "failed"),
        ("CSIScaleOperator", {"conditions": [{"type": "Success", "status": "True"}]}, "ready"),
        ("CSIScaleOperator", {"conditions": [{"type": "Success", "status": "False"}]}, "failed"),
        ("MultiKueueCluster", {"conditions": [{"type": "Active", "status": "Unknown"}]}, "unknown"),
        (
            "MultiKueueCluster",
            {"conditions": [{"type": "Active", "status": "True", "observedGeneration": 1}]},
            "ready",
        ),
        ("CephBlockPool", {"phase": "Ready", "observedGeneration": 1}, "unknown"),
    ],
)
def test_an_operators_status_is_read(kind, status, health):
    assert KINDS[kind].opinion({"metadata": {"generation": 2}, "status": status})[0] == health


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.judge])
@pytest.mark.parametrize(
    "status", [{}, {"other": 1}, {"state": "new", "phase": "New", "conditions": []}]
)
def test_a_status_that_is_not_understood_is_never_ready(kind, status):
    item = {"metadata": {"generation": 1}, "status": status}
    assert KINDS[kind].opinion(item)[0] in ("unknown", "failed")
