"""Whatever the stacks and `job` declare, against a real API server with the makers' CRDs."""

import copy
import json

import pytest
from simulated_openshift import definitions

from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads import manifests
from rackwright.spec.workloads import DataProcessing, Training

from control_plane import control_plane
from lab_support import eventually
from stack_support import declare_example, declare_fleet, everything
from stores import declare_editions
from support import CONTROL, cluster, fleet, upstream

CRDS = ("kueue", "jobset", "metallb", "network-operator", "kube-prometheus-stack")
CRDS += ("rook-ceph", "juicefs-operator")


def definition(kind, plural, group, **schema):
    """For the kinds of which the reference has no copy."""
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", **schema}}
    spec = {"group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": spec | {"versions": [version]},
    }


UNCHECKED = {"x-kubernetes-preserve-unknown-fields": True}
OTHERS = [
    # Ours have a name and nothing else, so this admits no more.
    definition("NetworkAttachmentDefinition", "network-attachment-definitions", "k8s.cni.cncf.io"),
    definition("CephObjectStore", "cephobjectstores", "ceph.rook.io", **UNCHECKED),
    definition("ObjectBucketClaim", "objectbucketclaims", "objectbucket.io", **UNCHECKED),
    definition("CSIScaleOperator", "csiscaleoperators", "csi.ibm.com", **UNCHECKED),
    # The suite `adopted` has the makers' own.
    *(crd for name, crd in definitions().items() if "mellanox" not in name),
]
STACKS = (
    *("hub", "h100-east", "h200-west", "b200-north", "a100-legacy", "h800-south", "ascend-one"),
    *("inference", "cloud-h100", "cloud-a100", "central"),
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folders = [f"--filename={upstream(name)}/crds" for name in CRDS]
    with control_plane(tmp_path_factory.mktemp("api")) as running:
        assert running.kubectl("create", *folders).returncode == 0
        assert running.apply(OTHERS) == ""
        running.await_crds()
        yield running


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    return declare_example(tmp_path_factory.mktemp("example"))


def complaints(server, objects):
    """Namespaces are made. The rest is only tried, since clusters use the same names."""
    assert server.apply([o for o in objects if o["kind"] == "Namespace"], "--force-conflicts") == ""
    return server.apply(objects, "--dry-run=server")


def jobs_of(stack):
    """Each kind of batch job, on each pool."""
    for name, config in stack.of_kind("ConfigMap").items():
        if name == "vision/rackwright":
            profile = Profile.model_validate_json(config["data"]["profile.json"])
            places = [{"pool": pool} for pool in profile.pools]
            places += [{"queue": "fleet", "accelerator": model} for model in profile.fleet]
            for place in places:
                common = {
                    "image": "a:1",
                    "command": "x",
                    "time_limit": "1h",
                    "secrets": "s",
                } | place
                yield from manifests("a", Training(**common), profile)
                nodes = min(2, profile.pools[place["pool"]].nodes) if "pool" in place else 2
                yield from manifests("b", Training(**common, nodes=nodes, launcher="mpi"), profile)
                if "pool" in place:
                    yield from manifests("c", DataProcessing(**common, shards=9), profile)


@pytest.mark.parametrize("name", STACKS)
def test_each_stack_of_the_example_is_accepted(server, stacks, name):
    assert tuple(stacks) == STACKS
    objects = [*stacks[name].objects(), *jobs_of(stacks[name])]
    assert {"ClusterQueue", "ResourceFlavor"} <= {found["kind"] for found in objects}
    assert complaints(server, objects) == ""


def test_every_kind_of_store_is_accepted(server, tmp_path_factory):
    kinds = set()
    for stack in declare_editions(tmp_path_factory).values():
        assert complaints(server, [*stack.objects(), *jobs_of(stack)]) == ""
        kinds |= {found["kind"] for found in stack.objects()}
    assert {"CephCluster", "CephBlockPool", "CephFilesystem", "CacheGroup", "WarmUp"} <= kinds


def test_a_new_bucket_needs_a_limit_and_an_older_one_can_still_be_updated(server, tmp_path):
    def claim(name, kind="s3-object", **spec):
        about = {"name": name, "namespace": "default"}
        head = {"apiVersion": "objectbucket.io/v1", "kind": "ObjectBucketClaim", "metadata": about}
        return [head | {"spec": {"storageClassName": kind, **spec}}]

    own = {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-*", "serves": "object"}
    nodes = {"control": CONTROL, "osd": {"server": "storage-nvme", "count": 3, "role": "storage"}}
    stack = declare_fleet(tmp_path, fleet(cluster(nodes, None, storage={"s3": own})))["a"]
    policy = [o for o in stack.objects() if o["metadata"]["name"] == "rackwright-s3-object-limit"]
    assert server.apply(claim("older")) == ""
    assert server.apply(policy) == ""
    assert eventually(lambda: "needs a limit" in server.apply(claim("new"), "--dry-run=server"))
    assert server.apply(claim("new", additionalConfig={"maxSize": "1T"})) == ""
    assert "needs a limit" in server.apply(claim("new", additionalConfig={"maxObjects": "9"}))
    assert server.apply([*claim("older", bucketName="named"), *claim("other", "theirs")]) == ""


def test_a_cluster_of_4000_nodes_is_accepted(server, tmp_path):
    (tmp_path / "small").mkdir()
    small = declare_fleet(tmp_path / "small", fleet(everything(8)))["a"]
    stack = declare_fleet(tmp_path, fleet(everything(4000)))["a"]
    assert stack.outputs["nodes"] > 4000
    assert complaints(server, [*stack.objects(), *jobs_of(stack)]) == ""
    for found in stack.objects():  # the health controller's holds its code
        is_code = (found["kind"], found["metadata"]["name"]) == ("ConfigMap", "health")
        # 256 KiB is what the annotation of a client-side apply can hold.
        assert len(json.dumps(found)) < (256 << 10 if is_code else 50_000), found["metadata"]
    growth = len(json.dumps(list(stack.objects()))) - len(json.dumps(list(small.objects())))
    assert growth < 4000  # less than a byte a node
    assert server.apply(stack.objects(), "--force-conflicts") == ""


def test_the_server_would_have_refused_a_wrong_field_or_value(server, stacks):
    queue = stacks["hub"]["ClusterQueue", "vision"]
    renamed, detached = copy.deepcopy(queue), copy.deepcopy(queue)
    renamed["spec"]["cohort"] = renamed["spec"].pop("cohortName")
    detached["spec"]["preemption"]["reclaimWithinCohort"] = "Always"
    assert "cohort" in server.apply([renamed], "--dry-run=server")
    assert "Always" in server.apply([detached], "--dry-run=server")
