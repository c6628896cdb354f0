"""`up` installs the makers' charts, with their hooks, through the real engine and provider.

The API server, its controllers and the scheduler are real. The nodes are simulated, so no pod runs.
"""

import os
import subprocess
import sys

import pytest
from chart_fleets import connect, editing, up, write_fleet
from idle_cluster import idle_cluster

from rackwright.plan.platform import components
from rackwright.project import Project

from lab_support import eventually
from release import unpack_release
from stack_support import SECRETS
from stores import POOLS
from support import CONTROL, cluster, fleet, gpus, pinned_charts

INSTALLED = (
    ("multi-cluster", "hub"),
    ("every-chart", "a"),
    ("own-discovery", "b"),
    ("adopted-pools", "a"),
    ("community", "a"),
)
# STAND-IN for Storage Scale's operator, which has no chart and is the site's to install.
SCALE = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "csiscaleoperators.csi.ibm.com"},
    "spec": {
        "group": "csi.ibm.com",
        "scope": "Namespaced",
        "names": {"plural": "csiscaleoperators", "kind": "CSIScaleOperator"},
        "versions": [
            {"name": "v1", "served": True, "storage": True}
            | {
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                }
            }
        ],
    },
}
SITES_CLASSES = [
    {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
    | {"provisioner": "site.test.invalid"}
    for name in ("theirs", "mapr")
]


@pytest.fixture
def idle(tmp_path):
    pinned_charts()
    with idle_cluster(tmp_path / "api") as running:
        yield running


def charts_of(plan):
    return [
        n
        for n, part in components.COMPONENTS.items()
        if part.chart and components.installs(plan, n)
    ]


def releases(idle):
    """By name, the status and the revision of each release's newest record."""
    records = [r["metadata"]["labels"] for r in idle.items("secrets", "--selector=owner=helm")]
    records.sort(key=lambda labels: int(labels["version"]))
    return {own["name"]: (own["status"], int(own["version"])) for own in records}


def unready(idle, plan):
    """The workloads with a pod that Pod Security refuses, or that fits on no node."""
    found = []
    for own in idle.items("deployments,statefulsets,daemonsets"):
        status = own["status"]
        wanted = own["spec"].get("replicas", status.get("desiredNumberScheduled"))
        ready = status.get("readyReplicas", status.get("numberReady", 0))
        if ready != wanted and own["metadata"]["namespace"] not in plan.spec.tenants:
            found.append(f"{own['metadata']['name']}: {ready} of {wanted}")
    return found


def test_one_of_the_clusters_has_every_chart(tmp_path):
    plan = write_fleet(tmp_path, "every-chart").plan().clusters["a"]
    assert charts_of(plan) == [name for name, part in components.COMPONENTS.items() if part.chart]


@pytest.mark.parametrize(("name", "own"), INSTALLED)
def test_a_whole_stack_installs_and_each_pod_finds_a_node(
    idle, tmp_path, record_property, name, own
):
    project = write_fleet(tmp_path / "fleet", name)
    with editing(project) as spec:  # the stack `central` would wait for the queue's other clusters
        spec.get("central", {}).pop("queue", None)
    plan = connect(project, own, idle)
    assert idle.server.apply([SCALE, *SITES_CLASSES]) == ""
    stages, _ = up(project, f"--cluster={own}")
    record_property("stages", {name: stages[name] for name in ("check", "pulumi")})

    wanted = {components.chart_of(plan, part).name: ("deployed", 1) for part in charts_of(plan)}
    assert releases(idle) == wanted
    assert eventually(lambda: not unready(idle, plan)), unready(idle, plan)
    claims = {
        (claim["metadata"]["namespace"], claim["metadata"]["name"]): claim["status"]["phase"]
        for claim in idle.items("persistentvolumeclaims")
    }
    for tenant, settings in plan.spec.tenants.items():
        assert {claims[tenant, volume] for volume in settings.volumes} <= {"Bound"}
    if (name, own) == INSTALLED[0]:
        assert ("language", "corpus") in claims
        jobs = {job["metadata"]["name"]: job["status"] for job in idle.items("jobs")}
        assert jobs["central-prepare"]["succeeded"] == 1
        assert up(project, f"--cluster={own}")[0]["pulumi"]["changes"] == 0


def stores_fleet(**vast):
    ceph = {key: POOLS["fast"][key] for key in ("type", "pool", "disks")}
    lustre = {"type": "lustre", "address": "198.51.100.1@o2ib:/fs"}
    storage = {"ceph": ceph, "lustre": lustre, "vast": POOLS["vast"]}
    parts = dict.fromkeys(("rook", "ceph-csi", "gpu-operator"), "on") | {"vast-csi": vast or "on"}
    parts["lustre-csi"] = {"chart": "./lustre"}  # as the manual of 0.1 asked
    pools = {
        "control": CONTROL,
        "gpu": gpus(1, taints="team=a:NoSchedule"),
        "osd": {"server": "storage-nvme", "count": 3, "role": "storage", "per_rack": 1},
    }
    platform = {"default": "off", "components": parts, "charts": str(pinned_charts())}
    tenants = {"vision": {"volumes": {name: {"storage": name, "size": "1TB"} for name in storage}}}
    return fleet(cluster(pools, None, storage=storage, platform=platform, tenants=tenants))


# STAND-IN for HPE's chart, with the object that made an update fail.
LUSTRE = {
    "Chart.yaml": "{apiVersion: v2, name: lustre-csi-driver, version: 0.1.11}",
    "templates/own.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: lustre-csi-system}}",
}
RELEASED_UPDATE = """
import pathlib, sys, rackwright
from rackwright.errors import StepFailedError
from rackwright.project import Project
from rackwright.runners import pulumi
assert rackwright.__file__.startswith(sys.argv[1])
project = Project(pathlib.Path("fleet.yaml"))
project.lock()
try:
    pulumi.update_stack(project, "a", print)
except StepFailedError as error:
    print(error)
"""


def data(idle):
    kinds = "persistentvolumes,persistentvolumeclaims,cephclusters,cephblockpools,cephfilesystems"
    return {found["metadata"]["uid"] for found in idle.items(kinds)}


def test_the_stores_of_the_release_are_taken_over_and_vasts_class_can_change(idle, tmp_path):
    """The release could install VAST's chart only with a class in the site's own values."""
    source, folder = unpack_release(tmp_path / "release"), tmp_path / "fleet"
    for path, text in LUSTRE.items():
        (folder / "lustre" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "lustre" / path).write_text(text)
    theirs = {"storagePath": "/own", "vipPool": "main", "viewPolicy": "default"}
    (folder / "fleet.yaml").write_text(stores_fleet(values={"storageClasses": {"theirs": theirs}}))
    (folder / "ca.pem").write_text("AUTHORITY")
    project = Project(folder)
    with editing(project) as spec:
        recovery = spec.pop("recovery")
    plan = connect(project, "a", idle)
    project.lock_path.unlink()  # the release writes its own
    env = os.environ | SECRETS | {"PYTHONPATH": f"{source}/src", "PULUMI_HOME": str(tmp_path / "p")}
    env["PULUMI_CONTINUE_ON_ERROR"] = "true"
    words = [sys.executable, "-c", RELEASED_UPDATE, source]
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert "invalid ownership metadata" in done.stdout, done.stdout[-3000:] + done.stderr[-3000:]
    assert "security" not in idle.items("cephclusters")[0]["spec"]
    before = data(idle)

    with editing(project) as spec:
        spec["recovery"] = recovery
        spec["clusters"]["a"]["storage"]["lustre"]["quotas"] = False
    _, said = up(project)
    assert "platform.components.lustre-csi.chart" in said
    assert before <= data(idle)
    keys = idle.items("cephclusters")[0]["spec"]["security"]["cephx"]["csi"]
    assert keys == {
        "keyType": "aes",
        "keyRotationPolicy": "KeyGeneration",
        "keepPriorKeyCountMax": 1,
    }
    assert releases(idle)["gpu-operator"] == ("deployed", 2)  # through its upgrade hook
    assert eventually(lambda: not unready(idle, plan)), unready(idle, plan)
    lustre = idle.items("pods", "--selector=app.kubernetes.io/name=lustre-csi")
    assert "a-gpu-001" in {pod["spec"]["nodeName"] for pod in lustre}
    classes = {c["metadata"]["name"]: c["reclaimPolicy"] for c in idle.items("storageclasses")}
    assert classes["vast"] == classes["theirs"] == "Retain"


def test_a_change_to_vasts_class_keeps_its_volumes(idle, tmp_path):
    (tmp_path / "fleet.yaml").write_text(stores_fleet())
    (tmp_path / "ca.pem").write_text("AUTHORITY")
    project = Project(tmp_path)
    with editing(project) as spec:
        design = spec["clusters"]["a"]
        design["platform"]["components"] = {"vast-csi": "on"}
        design["storage"] = {"vast": design["storage"]["vast"]}
        design["tenants"]["vision"]["volumes"] = {"runs": {"storage": "vast", "size": "1TB"}}
    connect(project, "a", idle)
    up(project)

    def volumes():
        return {found["metadata"]["uid"] for found in idle.items("pv,pvc")}

    assert eventually(lambda: len(volumes()) == 2)
    before = volumes()
    with editing(project) as spec:
        spec["clusters"]["a"]["storage"]["more"] = POOLS["vast"]
    up(project)
    assert releases(idle) == {"vastcsi": ("deployed", 2)}  # a new pool does not restart the driver
    with editing(project) as spec:
        spec["clusters"]["a"]["storage"]["vast"]["view_policy"] = "strict"
    up(project)
    made = {c["metadata"]["name"]: c["parameters"] for c in idle.items("storageclasses")}
    assert (made["vast"]["view_policy"], made["more"]["view_policy"]) == ("strict", "default")
    assert volumes() == before
