"""Fencing and screening on a lab cluster with a spare. The tests run in order."""

import json
import secrets
import shlex
import subprocess
import sys
import time

import pytest

from rackwright.lab.control import Lab
from rackwright.tools.pulumi import ensure_engine

import chat
from lab_support import SPEC, eventually, health_spec
from object_store import ObjectStore
from researcher import Researcher

pytestmark = [pytest.mark.lab, pytest.mark.scenario]

ONE, TWO, SPARE, CONTROL = "lab-gpu-001", "lab-gpu-002", "lab-gpu-003", "lab-control-001"
KEYS = (
    "CHAT_KEY",
    *(f"RACKWRIGHT_STORE_{part}" for part in ("ACCESS_KEY", "SECRET_KEY", "PASSWORD")),
)
SECRETS = {name: secrets.token_hex(12) for name in KEYS}
URLS = {"FEISHU": "feishu", "WEBHOOK": "webhook", "TICKETS": "tickets", "TEAM": "slack"}
TRAIN = (
    'cd /mnt/work; step=$(cat step || echo 0); echo "from step $step"; until [ -e enough ]; do '
    "step=$((step + 1)); [ $PET_NODE_RANK != 0 ] || { echo $step >new && mv new step; }; sleep 1; done"
)


@pytest.fixture(scope="module")
def lab(workspaces, tmp_path_factory):
    ensure_engine(print)
    workspace, served = workspaces(health_spec()), tmp_path_factory.mktemp("served")
    workspace.messages = served / "messages"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SECRETS.items():
            patch.setenv(name, value)
        for name, path in URLS.items():
            patch.setenv(f"{name}_URL", f"http://192.0.2.1:9002/{path}")
        workspace.run("lab", "up", SPEC)
        objects = ObjectStore(served / "s3", "fleet", 9000, [SECRETS[key] for key in KEYS[1:3]])
        receiver = Lab().inside(
            [sys.executable, chat.__file__, "192.0.2.1", "9002", workspace.messages]
        )
        with subprocess.Popen(receiver) as process:
            try:
                workspace.stages = workspace.up("--mitogen")
                yield workspace
            finally:
                objects.stop()
                process.kill()


@pytest.fixture(scope="module")
def research(lab):
    return Researcher(lab, "research", "researchers")


def messages(lab, path):
    """Only those whose signature was right."""
    found = map(json.loads, lab.messages.read_text().splitlines())
    return [message for message in found if message["path"] == path]


def told(lab, path="webhook"):
    events = [event for message in messages(lab, path) for event in message["body"]["events"]]
    return [(event["event"], event["subject"]) for event in events if event["event"] != "warning"]


def standing(lab):
    done = lab.inside("sh", "-c", f"rackwright status {SPEC} --json; true")
    return {node["name"]: node for node in json.loads(done.stdout)["nodes"]}


def await_states(lab, *states, seconds=120):
    def reached():
        return [standing(lab)[name]["state"] for name in (ONE, TWO, SPARE)] == list(states)

    log = ("kubectl", "-nrackwright-system", "logs", "-lapp.kubernetes.io/name=health", "--tail=30")
    assert eventually(reached, seconds), (standing(lab), lab.inside(*log).stdout)


def await_ranks(research, name, *nodes, seconds=120):
    def placed():
        running = [pod for pod in research.pods(name) if pod["status"]["phase"] == "Running"]
        return sorted(pod["spec"]["nodeName"] for pod in running) == sorted(nodes)

    assert eventually(placed, seconds), research.run(
        "kubectl", "get", "pods,jobs,workloads", "-owide"
    ).stdout


def test_a_cold_start_screens_the_nodes_and_leaves_them_healthy(lab):
    assert lab.stages["screen"]["summary"] == "3 nodes, 0 bad, 3 rounds; pairs reach 2.4 GB/s"
    await_states(lab, "healthy", "healthy", "spare")
    assert "lab-gpu-003      gpu      spare" in lab.inside("rackwright", "status", SPEC).stdout
    page = lab.inside("curl", "-sS", f"http://{Lab().address(ONE)}:9405/metrics").stdout
    assert "rackwright_node_healthy 1\n" in page


def test_an_agents_credentials_can_change_no_other_node(lab):
    def write_status(name):
        node = shlex.quote(json.dumps(lab.kubectl("get", "node", name)))
        replace = f"replace --raw /api/v1/nodes/{name}/status -f -"
        kubectl = "kubectl --kubeconfig=/etc/kubernetes/kubelet.conf"
        return lab.on(ONE, f"printf %s {node} | {kubectl} {replace} 2>&1; true")

    assert eventually(lambda: '"kind":"Node"' in write_status(ONE))
    assert f'not allowed to modify node "{TWO}"' in write_status(TWO)


def test_a_lost_gpu_moves_the_job_to_the_spare_and_the_node_returns_after_repair(
    lab, research, record_property
):
    research.submit("train", "training", command=TRAIN, nodes=2, retries=0, volumes="work")
    await_ranks(research, "train", ONE, TWO)
    assert eventually(lambda: lab.on(ONE, "cat /storage/central/volumes/research/work/step; true"))
    began = time.time()
    lab.run("lab", "inject", "drop-gpu", TWO)
    assert eventually(lambda: [m for m in messages(lab, "feishu") if "Xid 79" in str(m)], 30)
    assert lab.kubectl("get", "node", TWO)["spec"]["unschedulable"]
    record_property("seconds until told", round(time.time() - began))

    await_ranks(research, "train", ONE, SPARE)
    record_property("seconds until running", round(time.time() - began))
    assert "Xid 79" in standing(lab)[TWO]["reason"]
    assert lab.faults(f"--limit={SPARE}") == []
    assert "Xid 79" in lab.on(
        TWO, "tar -xzOf /var/lib/rackwright/health/bundles/*.tar.gz --wildcards '*/findings.txt'"
    )
    assert lab.kubectl("-nrackwright-system", "get", "configmap", f"bundle-{TWO}")["data"][
        "pods.txt"
    ]
    research.shell("train", "touch /mnt/work/enough")
    research.until("train", "done")
    assert int(research.job("logs", "train").stdout.split()[-1]) > 0

    lab.run("lab", "inject", "reboot", TWO)
    await_states(lab, "healthy", "healthy", "spare", seconds=240)
    assert eventually(lambda: told(lab, "tickets") == [("fenced", TWO), ("returned", TWO)])
    said = "\n".join(message["body"]["text"] for message in messages(lab, "slack"))
    assert [
        said.count(text) for text in ("train is running", "is fenced", "train is done", "failed")
    ] == [1, 1, 1, 0]


def test_a_job_that_asks_is_kept_off_a_slow_node(lab, research):
    lab.run("lab", "inject", "slow-gpu", TWO)
    research.submit("careful", "training", command="sleep 9999", nodes=2, retries=0, screen=True)
    assert eventually(lambda: "being screened" in research.status("careful")["detail"])
    await_ranks(research, "careful", ONE, SPARE, seconds=240)
    assert "slow: 1.44 GB/s, where 2.4 is usual" in standing(lab)[TWO]["reason"]
    research.job("delete", "careful")


def test_screening_over_ssh_lets_a_repaired_node_return(lab):
    """The command asks nothing of the hosts, so it is the test that says who is slow."""
    before = lab.spec.read_text()
    with lab.editing() as cluster:
        cluster["health"]["screen"]["command"] = (
            "case {hosts} in *$(cat /run/slow || echo none)*) s=1;; *) s=2.4;; esac; "
            "echo 8000 2000 float sum -1 9 1 $s 0 9 1 $s 0"
        )
    for node in (ONE, TWO, SPARE):
        lab.on(node, f"echo {Lab().address(TWO)} >/run/slow")
    assert lab.json("screen", "--over=ssh", expect=1)["bad"] == [TWO]
    assert standing(lab)[TWO]["state"] == "fenced"
    for node in (ONE, TWO, SPARE):
        lab.on(node, "rm -f /run/slow /run/simulated-nvidia/faults")
    assert lab.json("screen", "--over=ssh")["bad"] == []
    lab.spec.write_text(before)
    lab.on(TWO, "systemctl restart rackwright-health")  # or it would report in five minutes
    await_states(lab, "healthy", "healthy", "spare")


def test_faults_everywhere_during_an_outage_trip_the_limit_and_none_is_lost(lab):
    before = len(told(lab))
    lab.on(CONTROL, "mv /etc/kubernetes/manifests/kube-apiserver.yaml /root")
    assert eventually(lambda: "kube-apiserver" not in lab.on(CONTROL, "ps -e"))
    for node in (ONE, TWO, SPARE):
        lab.run("lab", "inject", "drop-gpu", node)
    lab.on(ONE, "sleep 2; systemctl restart rackwright-health")
    lab.on(CONTROL, "mv /root/kube-apiserver.yaml /etc/kubernetes/manifests")
    expected = [("limit", ""), *(("faulty", node) for node in (ONE, TWO, SPARE))]
    assert eventually(lambda: told(lab)[before:] == expected, 90), told(lab)[before:]
    assert not [n for n in lab.kubectl("get", "nodes")["items"] if n["spec"].get("unschedulable")]

    lab.inside("kubectl", "-nrackwright-system", "scale", "deploy/health", "--replicas=0")
    for node in (ONE, TWO, SPARE):
        lab.on(node, "rm /run/simulated-nvidia/faults")
        lab.inside("rackwright", "repaired", SPEC, node)
    await_states(lab, "healthy", "healthy", "spare")
    lab.inside("kubectl", "-nrackwright-system", "scale", "deploy/health", "--replicas=2")
    assert eventually(lambda: len(told(lab)[before:]) == 8), told(lab)[before:]


def test_a_node_that_loses_power_is_fenced_and_its_job_goes_on(lab, research):
    research.submit("long", "training", command="sleep 9999", nodes=2, retries=0, volumes=[])
    await_ranks(research, "long", ONE, TWO)
    lab.run("lab", "inject", "power-off", ONE)
    await_states(lab, "fenced", "healthy", "healthy")
    assert standing(lab)[ONE]["reason"] == "it has gone silent"
    await_ranks(research, "long", TWO, SPARE)


def test_no_key_is_in_a_file_or_a_log(lab):
    log = lab.inside(
        "kubectl", "-nrackwright-system", "logs", "-lapp.kubernetes.io/name=health", "--tail=-1"
    )
    assert f"fenced {ONE}" in log.stdout
    files = [
        path.read_text(errors="replace") for path in lab.spec.parent.rglob("*") if path.is_file()
    ]
    assert not [
        text for text in (log.stdout, *files) if SECRETS["CHAT_KEY"] in text or ":9002" in text
    ]
