"""No job starts again beside a pod on a silent node, whatever Kubernetes, JobSet and Kueue do."""

import json
import runpy
import shutil
import sys
from types import SimpleNamespace

import pytest
from job_controllers import job_controllers

from rackwright.agent.fencing.cluster_state import Node, Snapshot
from rackwright.agent.fencing.fence_record import FenceReason
from rackwright.agent.fencing.fences import Fencing
from rackwright.agent.fencing.node_edits import edit
from rackwright.agent.fencing.settings import Settings
from rackwright.core import assets, labels
from rackwright.core.errors import StepFailedError
from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.operations.jobs.namespace import Namespace
from rackwright.plan.nodes.kubernetes import kubernetes_state
from rackwright.project import Project
from rackwright.render.workloads.job_file import load_job

from lab_support import eventually
from stack_support import declare_fleet

KUEUE = "/apis/kueue.x-k8s.io/v1beta2/namespaces/team/workloads"
POLICY = "ValidatingAdmissionPolicy"
NODES = [f"a-gpu-00{number}" for number in range(1, 5)]
JOBS = {
    "training": {"command": "train", "nodes": 2, "retries": 0},
    "data": {"command": "caption", "shards": 1, "workers": 1, "retries": 0},
    "dev": {"user": "ann", "keys": "ssh-ed25519 AAAA"},
}
CONTROL = {"control": {"server": "cpu-80", "count": 1, "role": "control-plane"}}
TEAM = {"groups": "members", "volumes": {"home": {"storage": "shared", "size": "1TB"}}}
WORKER = {
    "pools": CONTROL | {"gpu": {"server": "dgx-h100", "count": len(NODES)}},
    "fabrics": {"compute": {"type": "infiniband", "switch": "qm9700"}},
    "storage": {"shared": {"type": "weka", "storage_class": "weka", "quotas": True}},
    "tenants": {"team": TEAM},
}
_SPEC = {"version": 1, "name": "t", "central": {"cluster": "hub", "queue": ["a"]}}
_SPEC["clusters"] = {"a": WORKER, "hub": {"pools": CONTROL, "tenants": {"team": {}}}}


def kueue_configuration(stack):
    values = stack["Release", "kueue"]["values"]
    return json.loads(values["managerConfig"]["controllerManagerConfigYaml"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The worker's objects in a cluster with no `health`, and the host's settings of Kueue."""
    folder = tmp_path_factory.mktemp("site")
    stacks = declare_fleet(folder, json.dumps(_SPEC))
    configuration = kueue_configuration(stacks["hub"])
    with job_controllers(tmp_path_factory.mktemp("api"), configuration) as cluster:
        _apply_stack(cluster, stacks)
        project = Project(folder / "fleet.yaml")
        plan = project.locked_plan().clusters["a"]
        for node in (node for node in plan.nodes if node.pool == "gpu"):
            state = kubernetes_state(plan, node)
            resources = {"cpu": "200", "memory": "2T", "ephemeral-storage": "2T", "pods": "100"}
            resources |= {name: str(count) for name, count in state.resources.items()}
            cluster.add_node(node.name, state.labels, resources)
        shutil.copy(cluster.kubeconfig, project.kubeconfig("a"))
        yield SimpleNamespace(cluster=cluster, spec=project.spec_path, kueue=configuration)


def _apply_stack(cluster, stacks):
    own, server = stacks["a"].objects(), cluster.server
    kinds = ("Namespace", "ConfigMap", "ClusterRole", "RoleBinding", POLICY, f"{POLICY}Binding")
    objects = [o for o in own if o["kind"] in kinds or o["apiVersion"].startswith("kueue")]
    objects += [o for o in stacks["hub"].objects() if o["metadata"]["name"].endswith("lost-worker")]
    objects.sort(key=lambda found: found["kind"] != "Namespace")
    assert eventually(lambda: not server.apply(objects)), server.apply(objects)
    (patch,) = stacks["a"].of_kind("MutatingWebhookConfigurationPatch").values()
    change = f"--patch={json.dumps({'webhooks': patch['webhooks']})}"
    done = server.kubectl(
        "patch", "mutatingwebhookconfiguration", patch["metadata"]["name"], change
    )
    assert done.returncode == 0, done.stderr
    _bind_home(cluster)


def _bind_home(cluster):
    size = {"storage": "1T"}
    both = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    volume = both | {"capacity": size, "nfs": {"server": "nfs.invalid", "path": "/"}}
    cluster.api.put("/api/v1/persistentvolumes", "home", {"spec": volume})
    about = {"name": "home", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    claim = {
        "metadata": about,
        "spec": both | {"resources": {"requests": size}, "volumeName": "home"},
    }
    cluster.api.request("POST", "/api/v1/namespaces/team/persistentvolumeclaims", claim)


@pytest.fixture
def cluster(site, monkeypatch):
    monkeypatch.setenv("PATH", str(kubernetes_programs(print)), prepend=":")
    yield site.cluster
    site.cluster.server.kubectl("-nteam", "delete", "jobsets,jobs,deploy", "--all", "--wait=false")
    for name in list(site.cluster.silent):
        site.cluster.set_silent(name, False)
    assert eventually(
        lambda: not (site.cluster.running() or site.cluster.api.items("/api/v1/pods"))
    )


@pytest.fixture
def team(cluster, tmp_path):
    namespace = Namespace(cluster.kubeconfig, None, "team")

    def submit(kind):
        job = {"kind": kind, "name": "work", "image": "a:1"} | JOBS[kind]
        (tmp_path / "job.yaml").write_text(json.dumps(job))
        namespace.submit(load_job(tmp_path / "job.yaml"), dry_run=False)

    def start(kind):
        """Return its pods, once they run and their Job has counted them."""
        submit(kind)
        wanted = JOBS[kind].get("nodes", 1)
        assert eventually(lambda: len(cluster.running()) == wanted), namespace.statuses()
        assert eventually(lambda: namespace.statuses()[0].state == "running")
        return cluster.running()

    return SimpleNamespace(submit=submit, start=start, status=lambda: namespace.statuses()[0])


def set_active(cluster, is_active):
    """Deactivation evicts a Workload, as preemption and waitForPodsReady do."""
    (workload,) = cluster.api.items(KUEUE)
    path = f"{KUEUE}/{workload['metadata']['name']}"
    cluster.api.request("PATCH", path, {"spec": {"active": is_active}})


def cut_off_and_watch(cluster, before, meanwhile=lambda: None):
    """Return the silent node, and the pods that have started while its pod may have run."""
    victim = min(before.values())
    cluster.set_silent(victim, True)
    meanwhile()
    return victim, eventually(lambda: cluster.running().keys() - before.keys(), 15)


def evict_and_requeue(cluster):
    set_active(cluster, False)
    assert eventually(lambda: len(cluster.running()) == 1)
    set_active(cluster, True)


@pytest.mark.parametrize(("kind", "requeued"), [*((k, False) for k in JOBS), ("training", True)])
def test_a_job_restarts_only_once_its_silent_node_is_known_to_be_off(
    site, cluster, team, rackwright, kind, requeued
):
    before = team.start(kind)
    refused = rackwright("stopped", site.spec, min(before.values()), expect=1)
    assert "still reports" in refused.err
    victim, early = cut_off_and_watch(
        cluster, before, lambda: requeued and evict_and_requeue(cluster)
    )
    assert not early
    assert f"waits for its pod on {victim}" in team.status().detail
    assert "its jobs wait" in rackwright("status", site.spec, "--cluster=a", expect=1).out
    if kind == "training":  # what MultiKueue's host goes by
        (jobset,) = cluster.api.items("/apis/jobset.x-k8s.io/v1alpha2/jobsets")
        assert jobset["status"]["replicatedJobsStatus"][0]["active"] == 1
    assert "would end team/work" in rackwright("stopped", site.spec, victim, "--dry-run").out
    assert victim in cluster.running().values()

    rackwright("stopped", site.spec, victim)
    restarted = eventually(
        lambda: len(cluster.running().keys() - before.keys()) == len(before), 120
    )
    assert restarted, team.status()
    assert victim not in cluster.running().values()


def test_without_its_policy_kueue_does_start_ranks_beside_the_silent_one(cluster, team):
    path = f"/apis/admissionregistration.k8s.io/v1/{POLICY.lower()}bindings/rackwright-terminating-ranks"
    cluster.api.request("PATCH", path, {"spec": {"validationActions": ["Audit"]}})
    try:
        before = team.start("training")
        cut_off_and_watch(cluster, before, lambda: evict_and_requeue(cluster))
        assert eventually(lambda: cluster.running().keys() - before.keys())
    finally:
        cluster.api.request("PATCH", path, {"spec": {"validationActions": ["Deny"]}})


def test_a_member_cannot_force_a_pod_away_or_submit_beside_it(cluster, team):
    def as_member(*words):
        return cluster.server.kubectl("--as=ann", "--as-group=members", "-nteam", *words)

    victim = min(team.start("data").values())
    cluster.set_silent(victim, True)
    for force in (["--force"], ["--force", "--grace-period=0"]):
        refused = as_member("delete", "pods", "--all", "--wait=false", *force)
        assert "its replacement would write beside it" in refused.stderr
    assert as_member("delete", "pods,jobs", "--all", "--wait=false").returncode == 0
    with pytest.raises(StepFailedError, match=f"still has a pod on {victim}"):
        team.submit("data")


def test_a_node_is_not_removed_under_a_job(cluster, team, monkeypatch):
    victim = min(team.start("data").values())
    cluster.set_silent(victim, True)
    monkeypatch.setitem(sys.modules, "ansible.module_utils.kubectl", SimpleNamespace(Kubectl=None))
    module = runpy.run_path(assets.locate("playbooks/library/kubernetes_drain.py"))

    def refuse(msg):
        raise SystemExit(msg)

    def get(*words):
        return json.loads(cluster.server.kubectl("get", *words, "-ojson").stdout)

    node = SimpleNamespace(name=victim, kubectl=SimpleNamespace(get=get))
    node.module = SimpleNamespace(fail_json=refuse)
    with pytest.raises(SystemExit, match=f"rackwright stopped SPEC {victim}"):
        module["Node"].delete(node)


def test_the_host_of_the_fleets_queue_never_gives_a_worker_up(site, cluster):
    def patch(status):
        change = (
            "--subresource=status",
            "--type=merge",
            f"--patch={json.dumps({'status': status})}",
        )
        return cluster.server.kubectl("-nteam", "patch", "workload", "far", *change).stderr

    def evict(reason):
        evicted = {"type": "Evicted", "status": "True", "reason": reason, "message": ""}
        return patch({"conditions": [evicted | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]})

    assert site.kueue["multiKueue"] == {"workerLostTimeout": "876000h"}
    pod = {"containers": [{"name": "main", "image": "a:1"}]}
    workload = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload"}
    workload["spec"] = {"podSets": [{"name": "main", "count": 1, "template": {"spec": pod}}]}
    cluster.api.put(KUEUE, "far", workload)
    try:
        assert (evict("PodsReadyTimeout"), patch({"conditions": None})) == ("", "")
        assert patch({"nominatedClusterNames": ["a"]}) == ""
        assert patch({"clusterName": "a", "nominatedClusterNames": None}) == ""
        assert "stays with its worker cluster" in evict("PodsReadyTimeout")
        assert evict("AdmissionCheck") == ""
    finally:
        cluster.api.request("DELETE", f"{KUEUE}/far")


def test_without_health_a_fenced_node_is_shown_and_can_be_let_back(site, cluster, rackwright):
    def standing(expect):
        said = rackwright(
            "status", site.spec, "--cluster=a", "--limit=a-gpu-*", "--json", expect=expect
        ).out
        return {node["name"]: (node["state"], node["reason"]) for node in json.loads(said)["nodes"]}

    def node(name):
        return Node(cluster.api.request("GET", f"/api/v1/nodes/{name}"))

    fenced, spare = NODES[:2]
    fault = {"type": labels.FAULT, "status": "True", "message": "xid"}
    cluster.api.request(
        "PATCH", f"/api/v1/nodes/{fenced}/status", {"status": {"conditions": [fault]}}
    )
    fencing = Fencing(cluster.api, Settings("a", "team", {}, True, "1", silent_after=60))
    fencing._fence(node(fenced), FenceReason("fault", "xid", 0), Snapshot(0, {}, {}, [], []))
    edit(cluster.api, node(spare), {labels.STANDS_IN: fenced}, {labels.STATE: "spare"})
    assert standing(1)[fenced] == (
        "fenced",
        "xid (no controller will return it: run 'rackwright repaired')",
    )
    rackwright("repaired", site.spec, fenced)
    assert [standing(0)[name] for name in (fenced, spare)] == [("healthy", ""), ("spare", "")]
