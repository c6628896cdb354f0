"""Who may mount or enter a personal folder, as a real API server decides it."""

import copy
import json

import pytest

from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads import manifests
from rackwright.spec.workloads import DataProcessing, DevMachine, Training

from control_plane import control_plane
from lab_support import eventually
from stores import POOLS, STORE, declare_stores, user
from support import fleet, upstream

ANN, BOB = "ann@example.com", "bob"
ACCOUNT = "system:serviceaccount:"
PRIVATE = "personal folders are private"
# No controller runs here to gather Kubernetes' own `edit` from its parts.
EDIT = "system:aggregate-to-edit", "system:aggregate-to-view", "rackwright-edit"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    home = {"storage": "nfs", "size": "1TB", "users": {"ann": {"login": ANN}, "bob": {}}}
    home["common"] = "models"
    nfs = POOLS["nfs"] | {"delete_expired": False, "ages_to": "central"}
    design = user(volumes={"home": home}, storage={"nfs": nfs})
    design["tenants"]["vision"]["groups"] = "members"
    text = fleet(design, central={"cluster": "a", "store": STORE})
    return declare_stores(tmp_path_factory.mktemp("fleet"), text)["a"]


@pytest.fixture(scope="module")
def server(stack, tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("api")) as running:
        assert running.kubectl("create", f"--filename={upstream('jobset')}/crds").returncode == 0
        running.await_crds()
        wanted = [stack["Namespace", "tenant-vision"], stack["ClusterRole", "rackwright-edit"]]
        wanted += [stack["ConfigMap", "vision/rackwright"]]
        wanted += [found for found in stack.objects() if "-personal-" in found["metadata"]["name"]]
        assert running.apply(wanted) == ""
        for number, role in enumerate(EDIT):
            words = f"create rolebinding r{number} -nvision --clusterrole={role} --group=members"
            assert running.kubectl(*words.split()).returncode == 0
        assert eventually(lambda: PRIVATE in create(running, BOB, pod("users/ann")))
        assert eventually(lambda: not create(running, BOB, pod("users/bob")))
        yield running


def attempt(server, login, *words, stdin=""):
    """Why it was refused, or nothing."""
    own = [f"--as={login}", "--as-group=members"] if login else []
    done = server.kubectl("-nvision", *own, *words, stdin=stdin)
    return done.stderr if done.returncode else ""


def create(server, login, wanted, dry_run="server"):
    return attempt(server, login, "create", "-f-", f"--dry-run={dry_run}", stdin=json.dumps(wanted))


def pod(folder, name="p", claim="home", **mount):
    mount |= {"name": "v", "mountPath": "/v"} | ({"subPath": folder} if folder else {})
    spec = {
        "containers": [{"name": "main", "image": "a:1", "volumeMounts": [mount]}],
        "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": claim}}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def workloads(folder):
    """One of each kind from which a controller makes pods."""
    labels = {"app": "a"}
    template = {"metadata": {"labels": labels}, "spec": pod(folder)["spec"]}
    job = {"template": {"spec": template["spec"] | {"restartPolicy": "Never"}}}
    kinds = {
        ("apps/v1", kind): {"selector": {"matchLabels": labels}, "template": template}
        for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
    }
    kinds["v1", "ReplicationController"] = {"template": template}
    kinds["batch/v1", "Job"] = job
    kinds["batch/v1", "CronJob"] = {"schedule": "@daily", "jobTemplate": {"spec": job}}
    replicated = [{"name": "a", "template": {"spec": job}}]
    kinds["jobset.x-k8s.io/v1alpha2", "JobSet"] = {"replicatedJobs": replicated}
    items = [
        {"apiVersion": api, "kind": kind, "metadata": {"name": "w"}, "spec": spec}
        for (api, kind), spec in kinds.items()
    ]
    return {"apiVersion": "v1", "kind": "List", "items": items}


@pytest.mark.parametrize("claim", ["home", "home-central"])
def test_only_its_owner_mounts_a_folder_in_any_tier(server, claim):
    assert create(server, ANN, pod("users/ann", claim=claim)) == ""
    for login in (BOB, "ann", f"{ACCOUNT}vision:default", f"{ACCOUNT}an-operator:any"):
        assert PRIVATE in create(server, login, pod("users/ann", claim=claim))


@pytest.mark.parametrize(
    "folder", [None, ".", "users", "./users", "users/", "users/bob/link", "users/eve"]
)
def test_no_member_mounts_what_may_lead_to_anothers(server, folder):
    assert PRIVATE in create(server, BOB, pod(folder))


def test_nor_through_a_variable_or_another_container(server):
    assert PRIVATE in create(server, BOB, pod(None, subPathExpr="users/$(WHO)"))
    wanted = pod("users/bob")
    wanted["spec"]["initContainers"] = [
        pod("users/ann")["spec"]["containers"][0] | {"name": "first"}
    ]
    assert PRIVATE in create(server, BOB, wanted)


def test_other_volumes_and_names_beside_users_stay_everyones(server):
    assert create(server, BOB, pod(None, claim="data")) == ""
    assert create(server, BOB, pod("common")) == ""
    assert create(server, None, pod(None)) == ""


def test_each_kind_of_workload_is_judged_by_who_submits_it(server):
    wanted = workloads("users/ann")
    assert create(server, ANN, wanted) == ""
    assert create(server, BOB, wanted).count(PRIVATE) == len(wanted["items"])
    assert create(server, f"{ACCOUNT}kube-system:job-controller", pod("users/ann")) == ""
    assert create(server, f"{ACCOUNT}jobset-system:jobset-controller-manager", wanted) == ""


def test_only_its_owner_changes_or_enters_a_pod_that_has_a_folder(server):
    assert create(server, ANN, pod("users/ann", "anns"), "none") == ""
    assert create(server, ANN, pod(None, "common", "data"), "none") == ""

    def way_in(login, name, way):
        query = {"exec": "command=id&stdout=1", "attach": "stdout=1", "portforward": "ports=22"}[
            way
        ]
        return attempt(
            server, login, "get", f"--raw=/api/v1/namespaces/vision/pods/{name}/{way}?{query}"
        )

    assert eventually(lambda: PRIVATE in way_in(BOB, "anns", "exec"))
    for way in ("exec", "attach", "portforward"):
        assert PRIVATE in way_in(BOB, "anns", way)
        for login, name in ((ANN, "anns"), (None, "anns"), (BOB, "common")):
            assert "does not have a host assigned" in way_in(login, name, way)  # so it was admitted
    change = ("set", "image", "pod/anns", "main=b:1", "--dry-run=server")
    assert PRIVATE in attempt(server, BOB, *change)
    assert attempt(server, ANN, *change) == ""
    assert attempt(server, f"{ACCOUNT}kueue-system:kueue", "label", "pod/anns", "a=b") == ""


def test_no_member_changes_the_scripts_or_clones_the_volume(server):
    patch = ("patch", "configmap/rackwright", '-p{"data":{"dev":"x"}}', "--dry-run=server")
    assert PRIVATE in attempt(server, BOB, *patch)
    assert attempt(server, None, *patch) == ""
    assert attempt(server, BOB, "create", "configmap", "own") == ""
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1G"}}}
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "c"},
        "spec": spec,
    }
    assert create(server, BOB, claim) == ""
    clone = copy.deepcopy(claim)
    clone["spec"]["dataSource"] = {"kind": "PersistentVolumeClaim", "name": "home"}
    assert PRIVATE in create(server, BOB, clone)


def test_what_job_submits_is_admitted_for_its_owner_alone(server, stack):
    text = stack["ConfigMap", "vision/rackwright"]["data"]["profile.json"]
    profile = Profile.model_validate_json(text).model_copy(update={"login": ANN})
    batch = {"image": "a:1", "command": "x"}
    for workload in (
        DevMachine(image="a:1", user="ann"),
        Training(**batch),
        DataProcessing(**batch),
    ):
        (wanted,) = manifests("a", workload, profile)
        assert create(server, ANN, wanted) == ""
        assert PRIVATE in create(server, BOB, wanted)
    (shared,) = manifests("a", Training(**batch, launcher="mpi"), profile)
    assert ('"subPath": "models"' in json.dumps(shared), create(server, BOB, shared)) == (True, "")
