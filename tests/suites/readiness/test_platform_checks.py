"""Each check of the platform finds a planted fault, on a real API server with real controllers."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from platform_site import CLASSES, ONE, THREE, TWO, platform_site
from simulated_nodes import CRASHING, DRIVER, NO_GPU, NO_IMAGE

from rackwright.conformance.platform.trial import EXPIRES
from rackwright.conformance.platform.volumes import KEPT_FOR
from rackwright.runners.cluster_api import ClusterApi

from lab_support import eventually

PLUGIN, GPU = "nvidia-device-plugin", "nvidia.com/gpu"
VOLUMES = "/api/v1/persistentvolumes"
SUITE = ("pytest", "-pno:cacheprovider", "--pyargs", "rackwright.conformance.suite", "--fleet=.")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with platform_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(started):
    """Afterwards the platform is whole again, and nothing of `verify`'s is left in it."""
    yield started
    started.heal()


def files(site):
    top = site.nodes.disk("")
    return {str(p.relative_to(top)): p.is_file() and p.read_text() for p in top.rglob("*")}


def says(*parts):
    return lambda found: len(found) == 1 and all(part in found[0].found for part in parts)


def test_a_working_platform_passes_plain_pytest_and_keeps_its_files(site):
    assert site.stages["platform"]["figures"] == {"components": 4, "faults": []}
    before = files(site)
    site.nodes.ran.clear()
    site.run(*SUITE, "-ktest_platform", "--junitxml=report.xml")
    cases = list(ElementTree.parse(site.folder / "report.xml").iter("testcase"))
    assert [case.get("name") for case in cases if len(case)] == []
    assert {case.get("name")[len("test_platform[a-platform-") : -1] for case in cases} == {
        *(f"pods-{name}" for name in ("kueue", "gateway", "loki", PLUGIN, "others")),
        *(f"volume-{name}" for name in ("scratch", "theirs", "nfs", "weka")),
        *("job-gpu", "leftovers-tests"),
    }
    assert len(site.nodes.ran) == 5
    (job,) = (pod for pod in site.nodes.ran if "volumes" not in pod["spec"])
    assert job["spec"]["containers"][0]["resources"]["limits"] == {GPU: "1"}
    assert "kueue.x-k8s.io/workload" in job["metadata"]["annotations"]
    assert files(site) == before


def test_verify_names_the_component_the_pod_and_the_reason(site):
    site.nodes.faults["deployment-*"] = CRASHING
    site.until("loki", says("0 ready"))
    done = site.rackwright("verify", ".", "--json", "--junit=verify.xml", expect=1)
    (fault,) = (f for f in json.loads(done.stdout)["faults"] if f["check"].startswith("platform"))
    assert (fault["node"], fault["subject"]) == ("a", "loki: Deployment loki/deployment")
    pod = site.api.items("/api/v1/namespaces/loki/pods", labelSelector="app=deployment")[0]
    reason = "CrashLoopBackOff: container main ended with status 137 (OOMKilled)"
    assert f"pod {pod['metadata']['name']} on {pod['spec']['nodeName']}: {reason}" in fault["found"]
    report = (site.folder / "verify.xml").read_text()
    assert reason in report
    assert "hunter2" not in report + done.stdout
    assert "platform-" not in site.rackwright("verify", ".", "--skip-platform", expect=1).stdout


def test_up_fails_while_a_component_does_not_start(site):
    site.nodes.faults["gateway-*"] = NO_IMAGE
    with site.impatient(ready_timeout="10s"):
        stages = site.up(expect=1)
    assert (stages["pulumi"]["status"], stages["platform"]["status"]) == ("done", "failed")
    assert "gateway: Deployment rackwright-system/gateway" in stages["platform"]["summary"]
    assert "ImagePullBackOff" in stages["platform"]["summary"]
    assert "waiting: a: gateway" in site.shown


@pytest.mark.parametrize(
    ("component", "namespace", "name", "subject"),
    [
        ("loki", "loki", "statefulset/statefulset", "StatefulSet statefulset"),
        (PLUGIN, "rackwright-system", f"daemonset/{PLUGIN}", "pods"),
        ("kueue", "vision", "localqueue/default", "LocalQueue"),
        ("loki", "loki", "secret/sh.helm.release.v1.loki.v1", "Helm release loki/loki"),
    ],
)
def test_a_deleted_object_is_missed(site, component, namespace, name, subject):
    saved = json.loads(site.kubectl("get", name, f"-n{namespace}", "-ojson"))
    site.kubectl("delete", name, f"-n{namespace}")
    try:
        assert [own.subject for own in site.check("pods", component)] == [f"{component}: {subject}"]
    finally:
        kept = ("name", "namespace", "labels", "annotations")
        saved["metadata"] = {k: v for k, v in saved["metadata"].items() if k in kept}
        assert site.cluster.server.apply([saved]) == ""


def test_a_workload_that_is_scaled_down_refused_or_unschedulable_is_a_fault(site):
    own = ("-nloki", "deployment/deployment")
    site.kubectl("scale", *own, "--replicas=0")
    site.until("loki", says("scaled to 0"))
    site.kubectl("create", "-nloki", "quota", "none", "--hard=pods=0")
    site.kubectl("scale", *own, "--replicas=2")
    site.until("loki", says("0 ready", "FailedCreate", "quota"))
    site.kubectl("delete", "-nloki", "quota", "none")
    site.kubectl("set", "resources", *own, "--requests=cpu=999")
    site.until("loki", says("Unschedulable", "Insufficient cpu"))
    site.kubectl("set", "resources", *own, "--requests=cpu=0")


def test_a_stopped_queue_is_a_fault(site):
    patch = ("patch", "clusterqueue", "speech", "--type=merge", "--patch")
    site.kubectl(*patch, '{"spec": {"stopPolicy": "Hold"}}')
    found = site.until("kueue", lambda found: len(found) == 2)
    site.kubectl(*patch, '{"spec": {"stopPolicy": "None"}}')
    assert found[0].subject == "kueue: ClusterQueue speech"
    assert "not Active: Stopped" in found[0].found


def test_one_nodes_broken_pod_is_that_nodes_but_a_broken_version_is_the_components(site):
    site.nodes.faults[f"{PLUGIN}-* {TWO} *"] = CRASHING
    assert site.until(PLUGIN, says("CrashLoopBackOff"))[0].node == TWO
    site.nodes.faults = {"* broken.invalid/*": NO_IMAGE}
    image = ("set", "image", "-nloki", "daemonset/daemonset")
    site.kubectl(*image, "main=broken.invalid/main:2")
    (found,) = site.until("loki", says("3 ready", "ImagePullBackOff"))
    site.kubectl(*image, "main=chart.invalid/main:1")
    assert (found.level, found.node) == ("fault", None)


def test_a_dead_node_fails_neither_an_update_nor_a_test(site):
    site.set_dead(ONE)
    with site.edited(
        lambda own: own["platform"].update(device_plugin={"image": "a.invalid/new:2"})
    ):
        stages = site.up()
        assert (stages["pulumi"]["changes"], stages["platform"]["status"]) == (1, "done")
        assert f"needs {ONE}, which is NotReady" in site.shown
        site.nodes.ran.clear()
        said = site.run(*SUITE, "-ktest_platform", "-rx").stdout
    assert f"warning: a: platform-pods: {PLUGIN}: DaemonSet" in said
    assert len(site.nodes.ran) == 5


def test_a_component_whose_only_pod_needs_the_dead_node_is_that_nodes_fault(site):
    site.set_dead(THREE)
    with site.impatient("5s"):
        stage = site.up(expect=1)["platform"]
    assert (stage["status"], list(stage["lost"])) == ("partial", [THREE])
    assert f"pod statefulset-0 needs {THREE}" in stage["summary"]
    site.kubectl("delete", "-nloki", "pod/statefulset-0", "--force")
    assert eventually(
        lambda: "Pending" in site.kubectl("get", "-nloki", "pods", "-lapp=statefulset")
    )
    assert [f.node for f in site.check("pods", "loki") if f.level == "fault"] == [THREE]


def test_a_dead_node_does_not_hide_a_broken_pod_on_another(site):
    site.set_dead(ONE)
    site.nodes.faults[f"{PLUGIN}-* {TWO} *"] = CRASHING
    assert site.until(PLUGIN, says("CrashLoopBackOff"))[0].level == "fault"


def test_an_api_that_refuses_or_is_silent_is_unknown(site):
    path = site.project.kubeconfig("a")
    before = path.read_text()
    anonymous = before[: before.index("users:")] + "users: []\n"
    try:
        for text, said in (
            (before.replace(":6443", ":1"), "does not answer"),
            (anonymous, "forbidden"),
            ("[", "no usable"),
        ):
            path.write_text(text)
            checks = site.checks()
            found = [own for case in checks.cases for own in checks.run(*case)]
            assert len(found) == len(checks.cases)
            assert all(
                own.unknown and own.level == "fault" and said in own.found for own in found
            ), found
    finally:
        path.write_text(before)


def test_nothing_is_listed_whole_that_grows_with_the_nodes(site, monkeypatch):
    asked, send = [], ClusterApi.send
    site.set_dead(ONE)
    site.until(PLUGIN, says("NotReady"))

    def record(self, method, path, *more):
        asked.append(path)
        return send(self, method, path, *more)

    monkeypatch.setattr(ClusterApi, "send", record)
    site.checks().read_components()
    lists = [path for path in asked if "/pods?" in path or "/nodes?" in path]
    assert any("/pods?" in path for path in lists)
    assert all("includeObject=None" in path for path in lists)
    assert all(
        "/namespaces/" in path and "labelSelector=app" in path for path in lists if "/pods?" in path
    )


def use_class(site, name, **fields):
    """Make a class of the site's, and have the spec name it."""
    site.add_class(name, **fields)
    pool = {"type": "existing", "storage_class": name, "quotas": True}

    def change(own):
        own["storage"][name] = pool
        own["platform"]["verify"]["timeout"] = "45s"

    return site.edited(change)


def test_a_free_volume_of_the_class_is_never_bound(site):
    site.nodes.disk("precious").mkdir()
    spec = {
        "storageClassName": "theirs",
        "accessModes": ["ReadWriteMany"],
        "capacity": {"storage": "2Gi"},
    }
    spec["csi"] = {"driver": DRIVER, "volumeHandle": "precious"}
    site.api.request("POST", VOLUMES, {"metadata": {"name": "precious"}, "spec": spec})
    before = files(site)
    assert site.check("volume", "theirs") == []
    assert site.api.request("GET", f"{VOLUMES}/precious")["status"]["phase"] == "Available"
    assert files(site) == before


def test_a_class_that_binds_late_and_is_the_default_is_tested_by_a_copy_that_is_not(
    site, monkeypatch
):
    made, send = [], ClusterApi.send
    monkeypatch.setattr(ClusterApi, "send", lambda *a: made.append(a[2:4]) or send(*a))
    default = {
        "name": "late",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    }
    with use_class(site, "late", volumeBindingMode="WaitForFirstConsumer", metadata=default):
        found = site.check("volume", "late")
    site.kubectl("delete", "storageclass", "late")
    assert found == []
    (copy,) = (body for path, body in made if path == CLASSES and body)
    assert (copy["volumeBindingMode"], copy["metadata"]["annotations"]) == (
        "WaitForFirstConsumer",
        {},
    )


@pytest.mark.parametrize("policy", ["Retain", "Delete"])
def test_a_class_that_gives_every_claim_one_folder_keeps_its_files(site, policy):
    site.nodes.disk("common").mkdir(exist_ok=True)
    site.nodes.disk("common/.results").write_text("a tenant's")
    before, name = files(site), f"one-folder-{policy.lower()}"
    with use_class(site, name, parameters={"folder": "common"}, reclaimPolicy=policy):
        (found,) = site.check("volume", name)
    assert (found.level, found.found) == ("untested", "a new volume of it already holds files")
    assert eventually(lambda: not site.traces())
    assert files(site) == before


def test_a_class_that_retains_its_volumes_gives_one_which_is_used_again_and_never_deleted(site):
    def kept():
        return [own["metadata"]["name"] for own in site.api.items(VOLUMES, labelSelector=KEPT_FOR)]

    with use_class(site, "retains", reclaimPolicy="Retain"):
        assert site.check("volume", "retains") == []
        (name,) = kept()
        site.nodes.read_only = True
        assert "Read-only file system" in site.check("volume", "retains")[0].found
        site.nodes.read_only = False
        assert site.check("volume", "retains") + site.check("leftovers", "tests") == []
    assert kept() == [name]
    assert list(site.nodes.disk(name).iterdir()) == []
    site.kubectl("delete", "storageclass", "retains")
    assert [own.subject for own in site.check("leftovers", "tests")] == [f"volume {name}"]
    site.kubectl("delete", "persistentvolume", name)


def test_a_volume_that_no_pod_could_look_into_is_kept_until_one_has(site):
    site.nodes.faults["rackwright-verify-*"] = {"state": {"terminated": {"exitCode": 1}}}
    found = site.check("volume", "theirs")
    assert found[-1].found == "kept: no pod has seen that it is empty"
    (volume,) = site.api.items(VOLUMES, labelSelector=KEPT_FOR)
    assert (folder := site.nodes.disk(volume["metadata"]["name"])).exists()
    site.nodes.faults.clear()
    assert site.check("volume", "theirs") == []
    assert not folder.exists()


def test_a_tenants_broken_workload_with_our_label_is_not_the_platforms(site):
    site.nodes.faults["mine-*"] = NO_IMAGE
    site.kubectl("create", "-nvision", "deployment", "mine", "--image=a.invalid/a:1")
    site.kubectl("label", "-nvision", "deployment/mine", "app.kubernetes.io/managed-by=rackwright")
    found = site.check("pods", "others")
    site.kubectl("delete", "-nvision", "deployment/mine")
    assert found == []


def test_a_driver_that_makes_no_volume_is_quoted(site):
    site.nodes.provisions = False
    with site.impatient():
        (found,) = site.check("volume", "theirs")
    assert found.found == "the claim is Pending: ProvisioningFailed: the pool is full"


@pytest.mark.parametrize("name", ["theirs", "nfs", "weka"])
def test_a_volume_that_cannot_be_written_is_a_fault(site, name):
    site.nodes.read_only, before = True, files(site)
    (found,) = site.check("volume", name)
    assert (found.level, found.node) == ("fault", None)
    assert "Read-only file system" in found.found
    assert files(site) == before


def test_a_store_that_is_not_mounted_is_a_fault(site):
    folder = site.nodes.disk("/storage/weka/volumes")
    aside = folder.rename(site.nodes.disk("aside"))
    with site.impatient():
        (found,) = site.check("volume", "weka")
    aside.rename(folder)
    assert 'FailedMount: path "/storage/weka/volumes" does not exist' in found.found


def test_a_volume_that_the_driver_does_not_delete_is_named_until_it_is_gone(site):
    site.nodes.deletes = False
    with site.impatient("45s"):
        (found,) = site.check("volume", "theirs")
    assert (found.level, found.found) == (
        "warning",
        "kept: VolumeFailedDelete: the appliance refuses",
    )
    assert [f"theirs: {own.subject}" for own in site.check("leftovers", "tests")] == [found.subject]


def test_a_missing_class_and_a_tenants_lost_claim_are_faults(site):
    def change(own):
        own["platform"] |= {"storage_class": "absent", "verify": {"skip_classes": "nfs"}}
        own["tenants"]["speech"]["volumes"] = {"new": {"storage": "nfs", "size": "1GB"}}

    site.nodes.ran.clear()
    with site.edited(change):
        assert [own.subject for own in site.check("volume", "absent")] == ["absent: StorageClass"]
        assert [own.subject for own in site.check("volume", "nfs")] == ["nfs: claim speech/new"]
    assert site.nodes.ran == []


def test_a_gpu_that_the_job_cannot_see_is_the_nodes_fault_or_the_platforms(site):
    site.nodes.faults[f"rackwright-verify-* {ONE} *"] = NO_GPU
    (found,) = site.check("job", "gpu")  # Kueue fills the first node first
    assert (found.level, found.node) == ("fault", ONE)
    site.nodes.faults["rackwright-verify-*"] = NO_GPU
    (found,) = site.check("job", "gpu")
    assert (found.level, found.node) == ("fault", None)
    assert "ended with status 6 (Error): No devices were found" in found.found


def test_a_queue_that_cannot_admit_is_a_fault_and_not_a_full_cluster(site):
    rack = "rackwright.io/rack"
    racks = {
        n["metadata"]["name"]: n["metadata"]["labels"][rack]
        for n in site.api.items("/api/v1/nodes")
    }
    site.kubectl("label", "nodes", "--all", f"{rack}-")
    with site.impatient():
        (found,) = site.check("job", "gpu")
    for name, value in racks.items():
        site.kubectl("label", "node", name, f"{rack}={value}")
    assert found.level == "fault"
    assert found.found.startswith("Kueue has not admitted it: couldn't assign flavors")


def test_nodes_that_offer_no_gpu_are_a_fault_and_not_a_full_cluster(site):
    def offer(count):
        for name in (ONE, TWO, THREE):
            site.api.request(
                "PATCH", f"/api/v1/nodes/{name}/status", {"status": {"allocatable": {GPU: count}}}
            )

    offer("0")
    (found,) = site.check("job", "gpu")
    offer("8")
    assert found.level == "fault"
    assert found.found.startswith("no Ready node with")


def submit(site, tenant, nodes):
    job = {"kind": "training", "name": "work", "image": "a.invalid/a:1", "command": "train"}
    (site.folder / "job.yaml").write_text(
        json.dumps(job | {"nodes": nodes, "priority": "low", "volumes": []})
    )
    site.rackwright("job", "submit", "job.yaml", "--spec=.", f"--tenant={tenant}")


def running(site, tenant):
    pods = site.api.items(f"/api/v1/namespaces/{tenant}/pods", fieldSelector="status.phase=Running")
    return {pod["metadata"]["uid"] for pod in pods}


@pytest.fixture
def work(site):
    yield
    site.kubectl(
        "delete", "jobsets", "--all-namespaces", "-lrackwright.io/workload", "--cascade=foreground"
    )


@pytest.mark.parametrize("queue", ["site", "off"])
def test_a_full_cluster_is_not_tested_and_no_borrower_is_preempted(site, work, queue):
    """`vision` has borrowed all of `speech`'s GPUs, so a job in `speech`'s queue would stop it."""
    submit(site, "vision", 3)
    assert eventually(lambda: len(running(site, "vision")) == 3, 180)
    before = running(site, "vision")
    with site.edited(lambda own: own["platform"]["components"].update(kueue=queue, jobset=queue)):
        said = site.run(*SUITE, "-kplatform-job", "-rs").stdout
    assert "1 skipped" in said
    assert "not tested: a: platform-job: gpu: one nvidia.com/gpu" in said
    assert "no GPU is free" in said
    assert running(site, "vision") == before
    assert "Evicted" not in site.kubectl("get", "-nvision", "workloads", "-ojson")


def test_the_job_gives_way_to_a_tenant(site, work):
    site.nodes.faults["rackwright-verify-*"] = {"state": {"running": {}}}
    site.kubectl("cordon", TWO, THREE)
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(site.check, "job", "gpu")
        assert eventually(lambda: any("Running" in line for line in site.traces()), 120)
        submit(site, "speech", 1)
        (finding,) = found.result()
    assert eventually(lambda: running(site, "speech"), 120)
    (later,) = site.check("job", "gpu")  # there is quota, but no node for it
    site.kubectl("uncordon", TWO, THREE)
    assert (later.level, later.found.partition(":")[0]) == ("untested", "no GPU is free")
    assert finding.level == "untested"
    assert finding.found.startswith("it gave way to other work: Preempted")


def test_the_job_runs_where_no_tenant_lends_a_gpu(site):
    def change(own):
        for tenant in own["tenants"].values():
            tenant["quota"] = {"lend": False}

    with site.edited(change):
        site.up()
        assert site.check("job", "gpu") == []
    site.up()


def test_what_a_killed_run_leaves_is_removed_by_a_later_one(site):
    site.nodes.faults["rackwright-verify-*"] = {"state": {"running": {}}}
    before, words = files(site), [sys.executable, "-m", *SUITE, "-kplatform-job or volume-weka"]
    with subprocess.Popen(words, cwd=site.folder, stdout=subprocess.DEVNULL) as process:
        try:
            assert eventually(lambda: sum("Running" in line for line in site.traces()) >= 2, 180)
        finally:
            process.kill()
    assert site.check("leftovers", "tests") == []
    owners = ("priorityclasses", f"-l{EXPIRES}")
    assert len(site.kubectl("get", *owners, "-oname").split()) == 2, "their run might be alive"
    site.kubectl("label", *owners, "--overwrite", f"{EXPIRES}=1")
    site.check("leftovers", "tests")
    assert eventually(lambda: not site.traces(), 180), site.traces()
    assert files(site) == before


def test_an_adopted_cluster_with_a_clouds_taint_gets_the_same_tests(site):
    def adopt(own):
        del own["fabrics"], own["pools"]["control"], own["pools"]["gpu"]["cache"]
        del (
            own["storage"]["scratch"],
            own["storage"]["weka"],
            own["tenants"]["vision"]["volumes"]["weka"],
        )
        own["adopt"] = {"kubeconfig": str(site.cluster.kubeconfig)}
        own["platform"]["components"] |= {"kueue": "off", "loki": "off"}

    site.kubectl("taint", "nodes", "--all", f"{GPU}=present:NoSchedule")
    site.nodes.ran.clear()
    both, size = {"accessModes": ["ReadWriteMany"], "storageClassName": "nfs"}, {"storage": "1G"}
    top = both | {"capacity": size, "nfs": {"server": "filer.invalid", "path": "/export"}}
    site.api.put(VOLUMES, "nfs.top", {"spec": top})
    claim = both | {"resources": {"requests": size}, "volumeName": "nfs.top"}
    site.api.put(
        "/api/v1/namespaces/rackwright-system/persistentvolumeclaims", "store-nfs", {"spec": claim}
    )
    ours = ("namespaces", "-lapp.kubernetes.io/managed-by=rackwright", "-oname")
    names, lock = site.kubectl("get", *ours).split(), site.project.lock_path
    kept = lock.read_text()
    lock.write_text('{"version": 1, "clusters": {}}')
    try:
        with site.edited(adopt):
            site.run(*SUITE, "-ktest_platform")
            assert len(site.nodes.ran) == 3
            site.kubectl("label", *names, "app.kubernetes.io/managed-by-")
            assert [own.level for own in site.check("job", "gpu")] == ["untested"]
    finally:
        lock.write_text(kept)
        site.kubectl("label", *names, "--overwrite", "app.kubernetes.io/managed-by=rackwright")
        site.kubectl("taint", "nodes", "--all", f"{GPU}-")
