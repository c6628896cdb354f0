"""The platform on two lab clusters, with the real Kueue and JobSet. The tests run in order."""

import base64
import json
import os
import re
import subprocess

import pytest
import yaml

from rackwright.core import events
from rackwright.plan.platform.components import vip
from rackwright.plan.platform.images import NODE_HOST
from rackwright.project import Project
from rackwright.runners.tools.pulumi import ensure_engine

from exporters import emitted, used
from lab_support import SPEC, eventually, platform_spec
from researcher import IMAGE, Researcher
from stack_support import everything
from support import fleet

GPU_1, GPU_2, DEV = "lab-gpu-001", "lab-gpu-002", "lab-dev-001"
ONLY_PULUMI = ("--cluster=lab", "--skip=switches,bringup,cabling,verify")
FOREVER = "sleep 9999"


@pytest.fixture(scope="module")
def lab(workspaces):
    ensure_engine(print)
    workspace = workspaces(platform_spec())
    workspace.run("lab", "up", SPEC)
    assert workspace.up("--mitogen")["verify"]["figures"]["faults"] == []
    return workspace


@pytest.fixture(scope="module")
def research(lab):
    return Researcher(lab, "research", "researchers")


@pytest.fixture(scope="module")
def speech(lab):
    return Researcher(lab, "speech", "linguists")


def pulumi(lab, *words, expect=0):
    return lab.inside("pulumi", *words, "--stack=lab", "--non-interactive", expect=expect).stdout


def secret(lab, namespace, name, key):
    return base64.b64decode(
        lab.kubectl("-n", namespace, "get", "secret", name)["data"][key]
    ).decode()


def curl(lab, url, *options):
    options = ("--cacert", lab.spec.with_name("fleet-ca.crt"), *options)
    done = lab.inside("curl", "-sS", "--path-as-is", "-m9", "-w\n%{http_code}", url, *options)
    body, _, status = done.stdout.rpartition("\n")
    return int(status), body


def test_a_gang_that_does_not_fit_starts_no_pod(research):
    research.submit("small", "training", command=FOREVER, gpus=1)
    research.until("small", "running")
    research.submit("gang", "training", command="echo $PET_NODE_RANK of $PET_NNODES", nodes=2)
    assert eventually(lambda: "insufficient unused quota" in research.status("gang")["detail"])
    assert (research.status("gang")["state"], research.pods("gang")) == ("queued", [])

    assert "small exists" in research.submit("small", "training", command="x", expect=1).stderr
    research.job("delete", "small")
    research.until("gang", "done")
    assert {pod["spec"]["nodeName"] for pod in research.pods("gang")} == {GPU_1, GPU_2}
    assert research.job("logs", "gang", "--rank=1").stdout == "1 of 2\n"


def test_borrowed_gpus_are_taken_back_and_lent_again(research, speech):
    research.submit("borrower", "training", command=FOREVER, nodes=2, priority="high", retries=0)
    research.until("borrower", "running", pods=2)
    speech.submit("owner", "training", command=FOREVER, priority="low")
    speech.until("owner", "running")
    research.until("borrower", "queued", pods=0)
    speech.job("delete", "owner")
    research.until("borrower", "running", pods=2)  # with no retries, so that took none

    research.submit("urgent", "training", command="true", nodes=2, priority="normal")
    assert eventually(lambda: research.status("urgent")["detail"])
    research.job("delete", "borrower")
    research.until("urgent", "done")


def test_a_killed_rank_restarts_the_whole_job_until_the_budget_is_spent(lab, research):
    command = f"echo start >>/mnt/scratch/starts; /rackwright/report step 7; /rackwright/report checkpoint 1.5; {FOREVER}"
    research.submit("fragile", "training", command=command, nodes=2, retries=1)
    research.until("fragile", "running", pods=2)
    first = research.pods("fragile")
    assert emitted(curl(lab, f"http://{first[0]['status']['podIP']}:9404/metrics.txt")[1]) == used(
        "reports"
    )

    lab.on(GPU_2, "pkill -KILL -fx 'sleep 9999'")
    research.until("fragile", "running", pods=2, restarts=1)
    assert not {p["metadata"]["uid"] for p in first} & {
        p["metadata"]["uid"] for p in research.pods("fragile")
    }
    assert lab.on(GPU_1, "cat /cache/0/volumes/scratch/research/starts") == "start\n" * 2

    evicted = research.pods("fragile")[0]["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": evicted}}
    (lab.root / "eviction.json").write_text(json.dumps(eviction))
    lab.inside(
        "kubectl",
        "create",
        f"--raw=/api/v1/namespaces/research/pods/{evicted}/eviction",
        "-feviction.json",
    )
    research.until("fragile", "running", pods=2, restarts=2)  # a drain is not the job's fault

    lab.on(GPU_1, "pkill -KILL -fx 'sleep 9999'")
    research.until("fragile", "failed")


def test_mpirun_starts_a_process_for_each_gpu_of_each_node(research):
    command = "mpirun sh -c 'echo $OMPI_COMM_WORLD_RANK on $PET_NODE_RANK with $NCCL_SOCKET_IFNAME on $(nproc)'"
    research.submit("mpi", "training", command=command, nodes=2, launcher="mpi", retries=0)
    research.until("mpi", "done")
    cores = len(os.sched_getaffinity(0))  # a rank that is bound to one starves its data loaders
    assert sorted(research.job("logs", "mpi").stdout.splitlines()) == [
        f"{rank} on {rank // 2} with eth0 on {cores}" for rank in range(4)
    ]


def test_data_workers_give_their_gpus_back_one_by_one(lab, research, speech):
    def held():
        (usage,) = (
            f
            for f in lab.kubectl("get", "clusterqueue", "research")["status"]["flavorsUsage"]
            if f["name"] == "h100-sxm"
        )
        return int(next(r["total"] for r in usage["resources"] if r["name"] == "nvidia.com/gpu"))

    def finish(shard):
        for node in (GPU_1, GPU_2):
            lab.on(node, f"touch /cache/0/volumes/scratch/research/finish-{shard}")

    command = "until [ -e /mnt/scratch/finish-$SHARD ]; do sleep 0.2; done"
    research.submit("shards", "data", command=command, workers=4, shards=5)
    research.until("shards", "running", pods=4)
    finish(0)  # its GPU goes to the fifth shard
    research.until("shards", "running", pods=4, detail="1 of 5 done")
    assert held() == 4
    for shard in (1, 2, 3):
        finish(shard)
        assert eventually(lambda: held() == 4 - shard), held()  # noqa: B023
    research.submit("next", "data", command="true", workers=3)
    research.until("next", "done")
    assert research.status("shards")["pods"] == 1
    speech.submit("rest", "data", command=FOREVER, workers=9)
    speech.until("rest", "running", pods=3)
    finish(4)
    research.until("shards", "done")
    speech.until("rest", "running", pods=4)
    speech.job("delete", "rest")


def test_the_fleets_queue_runs_a_job_in_another_cluster(lab, research):
    at_hub = Researcher(lab, "research", "researchers", "hub")
    at_hub.submit(
        "far", "training", command=f"echo $NCCL_SOCKET_IFNAME; {FOREVER}", nodes=2, queue="fleet"
    )
    at_hub.until("far", "running", detail="in lab")
    research.until("far", "running", pods=2)
    assert (at_hub.pods("far"), research.job("logs", "far").stdout) == ([], "eth0\n")
    at_hub.job("delete", "far")
    assert eventually(lambda: not research.pods("far"))


def test_a_dev_machine_has_a_share_a_home_ssh_and_a_web_shell(lab, research):
    key = lab.root.with_name(f"{lab.root.name}-key")
    key.unlink(missing_ok=True)
    subprocess.run(["ssh-keygen", "-qN", "", "-ted25519", "-Cann", "-f", key], check=True)
    research.submit("box", "dev", user="ann", keys=key.with_suffix(".pub").read_text())
    research.until("box", "running")
    session = research.job(
        "ssh", "box", "-i", key, "--", "nvidia-smi -L | wc -l; pwd; echo kept >note"
    )
    assert session.stdout == "1\n/home/ann\n"
    assert lab.on(DEV, "cat /cache/0/volumes/home/research/users/ann/note") == "kept\n"
    other = lab.spec.with_name(".rackwright") / "lab/id_ed25519"
    assert (
        "Permission denied"
        in research.job("ssh", "box", "-i", other, "--", "true", expect=255).stderr
    )

    visits = """
        : >link; rackwright job web box --port=7690 >link &
        until grep -q token= link; do kill -0 $! || exit; sleep 0.2; done
        for url in http://127.0.0.1:7690/ $(grep -o 'http.*' link) $(grep -o 'http.*' link); do
            curl -sL -m30 --cookie '' -o /dev/null -w '%{http_code} ' "$url"
        done
        kill $!"""
    assert research.run("sh", "-c", visits).stdout == "403 200 403 "
    address = research.pods("box")[0]["status"]["podIP"]
    for port in (2222, 7681):
        lab.inside("curl", "-sm5", f"http://{address}:{port}/", expect=7)  # refused


def test_a_dev_machine_is_saved_as_an_image_that_only_its_tenant_can_use(lab, research, speech):
    research.shell(
        "box", "echo new >'/opt/a file'; echo more >>/etc/services; rm -r /usr/share/nginx"
    )
    image = research.job("save", "box", "env:v2").stdout.strip()
    research.job("delete", "box")
    look = "cat '/opt/a file'; tail -1 /etc/services; ls /usr/share/nginx /home/ann/note 2>&1 | grep -c 'No such'"
    research.submit("saved", "data", image=image, command=look, gpus=1, retries=0)
    research.until("saved", "done")
    assert research.job("logs", "saved").stdout == "new\nmore\n2\n"

    theft = speech.run("kubectl", "run", "theft", f"--image={image}", "--dry-run=server", expect=1)
    assert "another tenant's" in theft.stderr
    node = Project(lab.spec).plan().clusters["lab"].nodes[0].ip
    url = f"https://{NODE_HOST}:30015/v2/research/env/manifests/v2"
    at_node = ("--resolve", f"{NODE_HOST}:30015:{node}")

    def login(tenant):
        (entry, _) = json.loads(secret(lab, tenant, "saved-images", ".dockerconfigjson"))[
            "auths"
        ].values()
        return (
            *at_node,
            f"-HAuthorization: Basic {entry['auth']}",
            "-HAccept: application/vnd.oci.image.manifest.v1+json",
        )

    status, manifest = curl(lab, url, *login("research"))
    assert (status, curl(lab, url, *at_node)[0], curl(lab, url, *login("speech"))[0]) == (
        200,
        401,
        403,
    )
    assert curl(lab, url.replace("/research/", "/speech/../research/"), *login("speech"))[0] == 403
    assert curl(lab, url.replace("https:", "http:"), *login("research"))[0] == 400
    layer = json.loads(manifest)["layers"][-1]["digest"]
    mount = f"https://{NODE_HOST}:30015/v2/%s/copy/blobs/uploads/?from=research/env&mount={layer}"
    mounted = [
        curl(lab, mount % tenant, "-XPOST", *login(tenant))[0] for tenant in ("research", "speech")
    ]
    assert mounted == [201, 202]  # mounted, and asked to upload it


def test_an_image_comes_through_both_caches(lab):
    """The origin has the image, so each cache holds it only if it was asked for it."""

    def holds(cluster, namespace):
        kubectl = ("kubectl", f"--kubeconfig={lab.kubeconfig(cluster)}", "-n", namespace)
        listing = (
            "ls /var/lib/registry/docker/registry/v2/repositories/python/_layers/sha256 | wc -l"
        )
        return int(
            lab.inside(
                *kubectl, "exec", "deploy/image-cache-30083", "--", "sh", "-c", listing
            ).stdout
        )

    levels = (("lab", "rackwright-system"), ("hub", "rackwright-central"))
    assert [holds(*level) for level in levels] == [0, 0]
    lab.start_pod("puller", GPU_1)
    assert eventually(lambda: all(holds(*level) for level in levels))
    for node in (GPU_1, GPU_2, DEV):
        assert IMAGE in lab.on(node, "ctr -n k8s.io images list -q")  # pre-heated


def test_the_gateway_serves_a_tenants_model_to_its_key_alone(lab, research, speech):
    speech.until("echo", "running")
    address = f"https://{vip(Project(lab.spec).plan().clusters['lab'], 'gateway')}"
    ours, theirs = (
        f"-HAuthorization: Bearer {secret(lab, t, 'gateway', 'key')}"
        for t in ("speech", "research")
    )
    status, body = curl(lab, f"{address}/speech/echo/v1/models?a=%20b", ours)
    answer = json.loads(body)
    assert (status, answer["path"], answer["arguments"][:2]) == (
        200,
        "/v1/models?a=%20b",
        ["serve", "/models/echo"],
    )
    assert "Authorization" not in answer["headers"]
    assert [curl(lab, f"{address}/speech/echo/", *key)[0] for key in ((), (theirs,))] == [401, 401]
    assert "in the fleet's spec" in speech.job("delete", "echo", expect=1).stderr

    service = {"image": "lab.invalid/simulated-vllm:1", "model": "m"}
    url = research.submit("chat", "inference", **service).stdout.split()[-1]
    research.submit("chat", "inference", replicas=2, **service)
    research.until("chat", "running", pods=2)
    assert len({json.loads(curl(lab, url, theirs)[1])["pod"] for _ in range(16)}) == 2
    research.job("delete", "chat")


def test_one_tenant_cannot_read_anothers_secrets_or_volumes(lab, research, speech):
    for kind in ("secrets", "persistentvolumeclaims", "pods", "workloads"):
        assert "forbidden" in speech.run("kubectl", "-nresearch", "get", kind, expect=1).stderr
    assert (
        "forbidden"
        in speech.run("kubectl", "-nrackwright-system", "get", "secrets", expect=1).stderr
    )
    assert "forbidden" in speech.run("kubectl", "delete", "localqueue", "default", expect=1).stderr

    def pod(**spec):
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "p"},
            "spec": {"containers": [{"name": "c", "image": IMAGE}]} | spec,
        }

    speech.create(pod())
    for spec, said in (
        ({"volumes": [{"name": "v", "hostPath": {"path": "/cache"}}]}, "hostPath"),
        ({"volumes": [{"name": "v", "nfs": {"server": "s", "path": "/"}}]}, "through its claims"),
        ({"priorityClassName": "system-node-critical"}, "not for tenants"),
    ):
        assert said in speech.create(pod(**spec), expect=1).stderr
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "serve-x"}}
    for spec, said in (
        ({"ports": [{"port": 80}], "externalIPs": ["198.18.1.10"]}, "cannot claim an address"),
        ({"type": "ExternalName", "externalName": "serve-chat.research.svc"}, "own pods"),
    ):
        assert said in speech.create(service | {"spec": spec}, expect=1).stderr

    claim = {
        "volumeName": "scratch.research",
        "storageClassName": "scratch",
        "accessModes": ["ReadWriteMany"],
    }
    claim["resources"] = {"requests": {"storage": "1M"}}
    theft = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "theft"},
        "spec": claim,
    }
    speech.create(theft)
    speech.run("kubectl", "create", "--filename=manifest.json")
    assert eventually(
        lambda: "already bound" in speech.run("kubectl", "describe", "pvc", "theft").stdout
    )
    speech.submit("look", "data", command="ls -A /mnt/scratch | wc -l", workers=4)
    speech.until("look", "done")
    assert {speech.job("logs", "look", f"--rank={n}").stdout for n in range(4)} == {"0\n"}


def test_kueue_and_the_kubelet_emit_the_metrics_that_are_used(lab, speech):
    token = lab.inside("kubectl", "-nkueue-system", "create", "token", "kueue").stdout.strip()
    (lab.root / "header").write_text(f"Authorization: Bearer {token}")
    (pod,) = lab.kubectl("-nkueue-system", "get", "pods")["items"]
    # Its certificate is one that it has made for itself, and is in no secret.
    page = curl(lab, f"https://{pod['status']['podIP']}:8443/metrics", "--insecure", "-H@header")[1]
    assert used("kueue") - emitted(page) == set()

    def from_kubelet():
        return emitted(
            lab.inside("kubectl", "get", f"--raw=/api/v1/nodes/{DEV}/proxy/metrics").stdout
        )

    assert eventually(lambda: used("kubelet") <= from_kubelet())


def test_a_second_up_changes_nothing_even_with_another_kubeconfig(lab):
    path = lab.kubeconfig("lab")
    config = yaml.safe_load(path.read_text())
    control = Project(lab.spec).plan().clusters["lab"].control_nodes[0]
    config["clusters"][0]["cluster"]["server"] = f"https://{control.ip}:6443"
    config["current-context"] = config["contexts"][0]["name"] = "renamed"
    assert lab.up("--skip=switches,bringup,cabling,verify")["pulumi"]["changes"] == 0
    path.write_text(yaml.safe_dump(config))
    steps = lab.up(*ONLY_PULUMI)["pulumi"]["steps"]
    assert steps["lab"] == []
    assert not [step for step in steps["central"] if "worker-lab" not in step]


def test_no_credential_is_in_plain_state(lab):
    kubeconfig = lab.inside(
        "pulumi", "stack", "output", "fleet_queue_kubeconfig", "-slab", "--show-secrets"
    )
    values = [
        secret(lab, "speech", "gateway", "key"),
        secret(lab, "speech", "rackwright-ssh", "key").splitlines()[1],
        lab.kubectl("-nrackwright-system", "get", "secret", "platform-seed")["data"]["seed"],
        lab.kubectl("-nspeech", "get", "secret", "gateway")["data"]["key"],
        json.loads(kubeconfig.stdout)["users"][0]["user"]["token"][-40:],
    ]
    files = [path for path in lab.spec.parent.rglob("*") if path.is_file()]
    assert any(path.name == "lab.json" for path in files)
    for path in files:
        assert not [value for value in values if value in path.read_text(errors="replace")], path


def test_drift_is_put_back_and_a_small_chart_is_installed_with_its_values(lab):
    key = secret(lab, "speech", "gateway", "key")
    lab.inside("kubectl", "-nspeech", "delete", "secret/gateway", "networkpolicy/tenant")
    patch = '{"spec": {"preemption": {"reclaimWithinCohort": "Never"}}}'
    lab.inside("kubectl", "patch", "clusterqueue", "speech", "--type=merge", f"--patch={patch}")
    chart = lab.spec.with_name("chart")
    (chart / "templates").mkdir(parents=True, exist_ok=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: loki, version: 1.0.0}")
    (chart / "templates/values.yaml").write_text(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values}\n"
        "data: {values: {{ toJson .Values | quote }} }"
    )
    with lab.editing() as cluster:
        cluster["platform"]["components"]["loki"] = {
            "chart": "./chart",
            "values": {"read": {"replicas": 2}},
        }
    said = pulumi(
        lab,
        "up",
        "--yes",
        "--skip-preview",
        "--refresh",
        f"--policy-pack={lab.root}/policies/pack/run",
    )
    assert "rackwright@v1.0.0" in said
    assert secret(lab, "speech", "gateway", "key") == key
    assert (
        lab.kubectl("get", "clusterqueue", "speech")["spec"]["preemption"]["reclaimWithinCohort"]
        == "Any"
    )
    assert lab.kubectl("-nspeech", "get", "networkpolicy", "tenant")
    values = json.loads(lab.kubectl("-nloki", "get", "configmap", "values")["data"]["values"])
    assert (values["read"], values["write"]) == ({"replicas": 2}, {"replicas": 0})


def test_the_policy_pack_stops_an_update(lab):
    before = lab.spec.read_text()
    with lab.editing() as cluster:
        cluster["platform"]["components"]["loki"]["values"] = {
            "password": "hunter2",
            "image": {"tag": "latest"},
        }
    try:
        failure = lab.up(*ONLY_PULUMI, expect=1)["pulumi"]["summary"]
        plain = lab.inside("sh", "-c", "! pulumi up -s lab --yes 2>&1").stdout
    finally:
        lab.spec.write_text(before)
    assert "no-plain-secrets: values.password" in plain
    assert "values.password looks like a secret" in failure
    assert "values.image has the tag 'latest'" in failure
    assert "hunter2" not in failure + str(lab.kubectl("-nloki", "get", "configmap", "values"))


def test_an_update_that_was_killed_inside_helm_can_be_finished(lab):
    hook = lab.spec.with_name("chart") / "templates/hook.yaml"
    pod = {
        "containers": [{"name": "c", "image": "lab.invalid/python:3"}],
        "nodeSelector": {"no": "node"},
    }
    stuck = {"name": "stuck", "annotations": {"helm.sh/hook": "post-upgrade"}}
    hook.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": stuck, "spec": pod}))
    with lab.editing() as cluster:
        cluster["platform"]["components"]["loki"]["values"] = {"read": {"replicas": 3}}
    lab.kill_up_at(
        events.ResourceStep, *ONLY_PULUMI, kind="Release", name="^loki$", action="updating", after=3
    )
    assert lab.kubectl("-nloki", "get", "secrets", "-lstatus=pending-upgrade")["items"]
    hook.unlink()
    lab.up(*ONLY_PULUMI)
    assert (
        '"read":{"replicas":3}'
        in lab.kubectl("-nloki", "get", "configmap", "values")["data"]["values"]
    )


def test_a_dry_run_lists_a_cold_start_with_no_lock_cluster_or_chart(lab):
    """The lab's network reaches no chart repository."""
    path = lab.root.with_name(f"{lab.root.name}-new") / "fleet.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        fleet(everything(), central={"cluster": "a"})
        .replace("  a:\n", "  new:\n")
        .replace("cluster: a", "cluster: new")
    )
    done = lab.inside("rackwright", "up", path, "--dry-run", "--json")
    (stage,) = (found for found in json.loads(done.stdout)["stages"] if found["stage"] == "pulumi")
    listed = "\n".join(stage["steps"]["new"])
    assert len(re.findall(r"Release \S+ create", listed)) == 11
    assert "ClusterQueue vision create" in listed
    assert stage["steps"]["central"]
    assert not path.with_name("fleet.lock").exists()


def test_removing_a_tenant_and_then_everything_deletes_no_data(lab, research, speech):
    def data():
        claims = lab.kubectl("get", "pvc", "-A", "-lapp.kubernetes.io/managed-by=rackwright")[
            "items"
        ]
        return (
            {claim["metadata"]["uid"]: claim["status"]["phase"] for claim in claims},
            lab.on(DEV, "cat /cache/0/volumes/home/research/users/ann/note"),
            lab.on("lab-control-001", "find /var/lib/rackwright/saved-images -name data | sort"),
        )

    before = data()
    assert list(before[0].values()) == ["Bound"] * 5  # two for each tenant, and Loki's
    with lab.editing() as cluster:
        del cluster["tenants"]["research"]
    lab.up(*ONLY_PULUMI)
    lab.bringup("--cluster=lab", "--roles=cache_disks")
    assert "forbidden" in research.run("kubectl", "get", "pods", expect=1).stderr
    assert data() == before

    pulumi(lab, "destroy", "--yes", "--skip-preview")
    assert data() == before
    left = {found["metadata"]["name"] for found in lab.kubectl("get", "namespaces")["items"]}
    assert {"research", "speech"} <= left
    assert not {"kueue-system", "rackwright-system"} & left
