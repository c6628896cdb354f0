"""`verify` on the makers' charts, as Helm installs them with the stack's values.

No operator runs. Each status is SIMULATED from its operator's source, and held to its own CRD.
"""

import json
import shutil
import subprocess

import pytest
from makers_charts import archive
from platform_site import ONE, TWO, simulated_cluster

from rackwright.conformance.platform.operators import KINDS
from rackwright.runners.tools.helm import find_helm

from lab_support import eventually
from stores import API, POOLS, declare_stores
from support import CONTROL, ROCE, cluster, fleet, gpus, pinned_charts

FIRST = ("monitoring", "rook", "gpu-operator")
"""Others need their CRDs."""
OFF = ("dragonfly", "image-cache", "log-shipper", "cert-manager")
DESIGN = cluster(
    {
        "control": CONTROL,
        "gpu": gpus(2),
        "amd": gpus(1, "mi300x-8x"),
        "osd": {"server": "storage-nvme", "count": 3, "role": "storage", "per_rack": 1},
    },
    ROCE,
    storage={
        "fast": {key: POOLS["fast"][key] for key in ("type", "pool", "disks")}
        | {"serves": ["file", "block", "object"]},
        "weka": {"type": "weka", "address": "b1.invalid/default", **API},
    },
    platform={"components": {"kueue": "off", "jobset": "off"} | dict.fromkeys(OFF, "off")},
)


def conditions(**kinds):
    """Each is `STATUS REASON [MESSAGE]`."""
    parts = {kind: [*text.split(" ", 2), ""] for kind, text in kinds.items()}
    when = {"lastTransitionTime": "2026-01-01T00:00:00Z"}
    return {
        "conditions": [
            {"type": k, "status": p[0], "reason": p[1], "message": p[2]} | when
            for k, p in parts.items()
        ]
    }


def ceph(health, phase="Ready", **checks):
    details = {name: {"severity": health, "message": text} for name, text in checks.items()}
    return {"phase": phase, "ceph": {"health": health, "details": details}}


MONITORED = conditions(Available="True Ready", Reconciled="True Ready")
OPERANDS = "ClusterPolicy is not ready; states not ready: [state-dcgm-exporter]"
WAITING = {"state": "notReady"} | conditions(
    Ready="False Error", Error=f"True OperandNotReady {OPERANDS}"
)
WELL = {
    "ClusterPolicy": {"state": "ready"} | conditions(Ready="True Reconciled", Error="False Ready"),
    "NicClusterPolicy": {"state": "ready"},
    "DeviceConfig": conditions(Ready="True OperatorReady"),
    "Prometheus": MONITORED,
    "Alertmanager": MONITORED,
    "CephCluster": ceph("HEALTH_OK"),
    **{kind: {"phase": "Ready"} for kind in ("CephBlockPool", "CephFilesystem", "CephObjectStore")},
}


def items(site, kind):
    return site.api.items(KINDS[kind].path())


def report(site, kind, status):
    for item in items(site, kind):
        about = item["metadata"]
        path = f"{KINDS[kind].path(about.get('namespace'))}/{about['name']}/status"
        site.api.request("PUT", path, item | {"status": status}, fieldValidation="Strict")


def add_operand(site, owner, kind, name, namespace, role=None, **pod):
    """A workload, as the owner's operator would make it."""
    about = {key: owner["metadata"][key] for key in ("name", "uid")}
    about = {
        "name": name,
        "ownerReferences": [about | {key: owner[key] for key in ("apiVersion", "kind")}],
    }
    pod |= {
        "containers": [{"name": "main", "image": "operand.invalid/main:1"}],
        "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
    }
    spec = {
        "selector": {"matchLabels": {"own": name}},
        "template": {"metadata": {"labels": {"own": name}}, "spec": pod},
    }
    about["labels"] = {"app": role or name}
    site.api.request(
        "POST", f"/apis/apps/v1/namespaces/{namespace}/{kind}", {"metadata": about, "spec": spec}
    )


def install(site, helm, name, release):
    (site.folder / "values.json").write_text(json.dumps(release.get("values", {})))
    words = [helm, "install", release["name"], archive(name), "--no-hooks", "--create-namespace"]
    words += [f"-n{release['namespace']}", "--values=values.json", "--disable-openapi-validation"]
    env = {"KUBECONFIG": str(site.cluster.kubeconfig), "HOME": str(site.folder)}
    done = subprocess.run(
        words, cwd=site.folder, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    pinned_charts()
    helm = find_helm(print)
    with simulated_cluster(tmp_path_factory.mktemp("site")) as site:
        site.folder.mkdir()
        stack = declare_stores(site.folder, fleet(DESIGN, recovery={"recipients": "recovery.pub"}))[
            "a"
        ]
        shutil.copy(site.cluster.kubeconfig, site.project.kubeconfig("a"))
        site.add_nodes(site.project.plan().clusters["a"])
        releases = stack.of_kind("Release")
        for name in sorted(releases, key=lambda name: [name != own for own in FIRST]):
            install(site, helm, name, releases[name])
        site.cluster.server.await_crds()
        kinds = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", "DaemonSet", *WELL)
        for kind in kinds:
            own = [found for found in stack.objects() if found["kind"] == kind]
            assert not own or "rror" not in site.cluster.server.apply(own)
        site.unreported = site.checks().read_components()
        for kind, status in WELL.items():
            report(site, kind, status)
        for driver in items(site, "Driver"):
            add_operand(site, driver, "daemonsets", driver["metadata"]["name"], "rook-ceph")
        add_operand(site, items(site, "ClusterPolicy")[0], "daemonsets", "exporter", "gpu-operator")
        for index, node in enumerate((ONE, "a-osd-001")):
            pinned = {"nodeSelector": {"kubernetes.io/hostname": node}}
            add_operand(
                site,
                items(site, "CephCluster")[0],
                "deployments",
                f"osd-{index}",
                "rook-ceph",
                "osd",
                **pinned,
            )
        site.heal()
        yield site


@pytest.fixture
def site(started):
    yield started
    for kind, status in WELL.items():
        report(started, kind, status)
    started.heal()


def test_a_resource_that_no_operator_has_reported_on_is_unknown(site):
    unknown = {
        own.subject.split()[1]
        for own in site.unreported
        if own.found == "no status from its operator"
    }
    assert unknown == set(WELL)
    assert [own.found for own in site.unreported if " Driver " in own.subject] == ["none"] * 2


def test_every_pod_of_every_chart_is_looked_at(site):
    site.nodes.faults["*"] = {"state": {"waiting": {"reason": "CreateContainerConfigError"}}}
    listed = json.loads(site.kubectl("get", "deploy,ds,sts", "--all-namespaces", "-ojson"))["items"]
    wanted = {
        f"{own['kind']} {own['metadata']['namespace']}/{own['metadata']['name']}"
        for own in listed
        if own["status"].get("desiredNumberScheduled", 1)
    }
    assert len(wanted) > 20

    def reported():
        found = site.checks().read_components()
        return {
            own.subject.rpartition(": ")[2]
            for own in found
            if "CreateContainerConfigError" in own.found
        }

    assert eventually(lambda: reported() == wanted, 120), wanted ^ reported()


@pytest.mark.parametrize(
    ("component", "kind", "status", "level", "said"),
    [
        ("gpu-operator", "ClusterPolicy", WAITING, "fault", OPERANDS),
        (
            "gpu-operator",
            "ClusterPolicy",
            {"state": "ready"} | conditions(Ready="True NoGPUNodes"),
            "fault",
            "NoGPUNodes",
        ),
        ("gpu-operator", "ClusterPolicy", {"state": "ignored"}, "fault", "ignored"),
        (
            "network-operator",
            "NicClusterPolicy",
            {
                "state": "notReady",
                "appliedStates": [{"name": "state-multus-cni", "state": "notReady"}],
            },
            "fault",
            "state-multus-cni is notReady",
        ),
        (
            "amd-gpu-operator",
            "DeviceConfig",
            conditions(Ready="False OperatorReady", Error="True ValidationError Validation failed"),
            "fault",
            "ValidationError: Validation failed",
        ),
        (
            "monitoring",
            "Prometheus",
            conditions(Available="True Ready", Reconciled="False ReconciliationFailed no secret"),
            "fault",
            "no secret",
        ),
        (
            "monitoring",
            "Alertmanager",
            conditions(Available="False StatefulSetNotFound", Reconciled="True Ready"),
            "fault",
            "StatefulSetNotFound",
        ),
        (
            "rook",
            "CephCluster",
            ceph("HEALTH_ERR", MDS_ALL_DOWN="1 filesystem is offline"),
            "fault",
            "MDS_ALL_DOWN: 1 filesystem is offline",
        ),
        (
            "rook",
            "CephCluster",
            ceph("HEALTH_WARN", TOO_FEW_OSDS="OSD count 0 < osd_pool_default_size 3"),
            "fault",
            "TOO_FEW_OSDS",
        ),
        ("rook", "CephCluster", ceph("HEALTH_WARN", OSD_DOWN="1 osds down"), "warning", "OSD_DOWN"),
        ("rook", "CephCluster", ceph("HEALTH_OK", "Progressing"), "fault", "Progressing"),
        ("rook", "CephCluster", {"phase": "Ready"}, "fault", "no word of Ceph's health"),
        ("rook", "CephFilesystem", {"phase": "Failure"}, "fault", "Failure"),
    ],
)
def test_an_operators_complaint_is_passed_on(site, component, kind, status, level, said):
    report(site, kind, status)
    (found,) = site.check("pods", component)
    assert found.subject.startswith(f"{component}: {kind} ")
    assert found.level == level
    assert said in found.found


def test_a_gpu_operator_without_a_gpu_node_to_find_is_only_a_warning(site):
    for name in (ONE, TWO):
        site.set_dead(name)
    report(site, "ClusterPolicy", {"state": "ready"} | conditions(Ready="True NoGPUNodes"))
    found = site.check("pods", "gpu-operator")
    assert [own.level for own in found if "NoGPUNodes" in own.found] == ["warning"]


def test_a_dead_node_leaves_only_warnings_though_the_operators_are_not_ready(site):
    site.set_dead(ONE)
    report(site, "ClusterPolicy", WAITING)
    report(site, "CephCluster", ceph("HEALTH_WARN", "Progressing", OSD_HOST_DOWN="1 host down"))
    expected = {
        "gpu-operator: ClusterPolicy cluster-policy",
        "rook: Deployment rook-ceph/osd-0",
        "rook: CephCluster rook-ceph/ceph",
    }
    for name in ("gpu-operator", "rook"):
        own = {subject for subject in expected if subject.startswith(name)}
        found = site.until(
            name, lambda found, own=own: own <= {f.subject for f in found if f.level == "warning"}
        )
        assert all(f.level == "warning" or f.node == ONE for f in found)


def test_an_operator_from_openshifts_catalogue_is_judged_without_a_release(site):
    """OLM does not run either, and these two CRDs are STAND-INS."""
    group, namespace = "operators.coreos.com", "catalogue"
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": anything}
    for kind in ("Subscription", "ClusterServiceVersion"):
        names = {"kind": kind, "plural": f"{kind.lower()}s"}
        spec = {"group": group, "names": names, "scope": "Namespaced", "versions": [version]}
        site.api.put(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            f"{names['plural']}.{group}",
            {"spec": spec},
        )
    site.cluster.server.await_crds()
    site.kubectl("create", "namespace", namespace)

    def declare(kind, status):
        about = {
            "name": "gpu",
            "namespace": namespace,
            "labels": {"app.kubernetes.io/managed-by": "rackwright"},
        }
        assert not site.cluster.server.apply(
            [{"apiVersion": f"{group}/v1alpha1", "kind": kind, "metadata": about, "status": status}]
        )
        return [(own.subject.split()[1], own.found) for own in site.check("pods", "gpu-operator")]

    with site.edited(
        lambda own: own["platform"]["components"].update({"gpu-operator": {"namespace": namespace}})
    ):
        unresolved = conditions(
            ResolutionFailed="True ConstraintsNotSatisfiable no operators found"
        )
        assert declare("Subscription", unresolved) == [
            ("Subscription", "ConstraintsNotSatisfiable: no operators found"),
            ("ClusterPolicy", "none"),
        ]
        site.kubectl(
            "label",
            "clusterpolicy",
            "cluster-policy",
            "--overwrite",
            "app.kubernetes.io/managed-by=rackwright",
        )
        declare("Subscription", {"installedCSV": "gpu"})
        assert declare("ClusterServiceVersion", {"phase": "Failed", "message": "timeout"}) == [
            ("ClusterServiceVersion", "Failed: timeout")
        ]
        assert declare("ClusterServiceVersion", {"phase": "Succeeded"}) == []
