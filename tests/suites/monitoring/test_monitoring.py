"""The makers' monitoring chart in the lab, installed by `up`. The tests run in order.

Each number that a panel has to show follows from what a test has done to the cluster.
"""

import json
import secrets
import subprocess
import sys
import time
from collections import Counter

import pytest
import yaml
from monitoring_images import registry
from prometheus_api import PANELS, Prometheus
from pytest import approx

from rackwright.lab.control import Lab
from rackwright.lab.images import build_all
from rackwright.lab.images.recipes import KUBERNETES
from rackwright.plan.overrides import merged
from rackwright.runners.tools.pulumi import ensure_engine

import chat
from exporters import used
from health_lab import messages
from lab_support import SPEC, eventually, lab_overlay, lab_spec
from researcher import Researcher
from support import pinned_charts

CONTROL, GPU_1, GPU_2 = NODES = "lab-control-001", "lab-gpu-001", "lab-gpu-002"
FOREVER, STEPS_A_SECOND, CHECKPOINT = "sleep 9999", 3, 12.5
TRAIN = (
    f"start=$(date +%s); /rackwright/report checkpoint {CHECKPOINT}; while sleep 1; do "
    f"/rackwright/report step $(({STEPS_A_SECOND} * ($(date +%s) - start))); done"
)
NIC = "mlx5_0"
PORT = f"/sys/class/infiniband/{NIC}/ports/1"
TRAFFIC = {
    "counters/port_xmit_data": 25_000_000,
    "counters/port_xmit_packets": 100_000,
    "counters/port_xmit_wait": 900,
    "hw_counters/roce_adp_retrans": 50,
    "hw_counters/out_of_sequence": 7,
}
"""By how much each of a SIMULATED port's counters grows in a second. Data is in words of 4 bytes."""
COUNT = f"""
import os, time
start = time.time()
while True:
    for name, rate in {TRAFFIC}.items():
        with open("draft", "w") as draft:
            print(int(rate * (time.time() - start)), file=draft)
        os.rename("draft", name)
    time.sleep(0.5)
"""
OF_THE_HOST = "Node.+|KubeAPIErrorBudgetBurn|KubeletP.+High|PrometheusMissingRuleEvaluations"
"""These follow the clock, disk and load of the machine that the lab runs on."""
OF_THE_START = "KubeAggregatedAPIDown"
"""It looks ten minutes back, to when Kueue was being installed."""
NEED_DCGM = {panel for panel in PANELS if panel[0] == "gpus"} | {
    ("queues", "Power of a job's GPU"),
    ("tenants", "Mean utilisation"),
}


def monitoring_spec():
    spec = merged(lab_spec()[0], lab_overlay("monitoring"))
    cluster = spec["clusters"]["lab"]
    del cluster["tenants"]["research"]["quota"]["gpus"]
    cluster["platform"]["charts"] = str(pinned_charts())
    return yaml.safe_dump(spec, sort_keys=False)


@pytest.fixture(scope="module")
def lab(workspaces, tmp_path_factory):
    workspace = workspaces(monitoring_spec())
    workspace.messages = tmp_path_factory.mktemp("receiver") / "messages"
    ensure_engine(print)
    build_all(print, KUBERNETES, charts=True)
    images = registry()
    receiver = [sys.executable, chat.__file__, "192.0.2.1", "9002", workspace.messages]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHAT_KEY", secrets.token_hex(12))
        patch.setenv("WEBHOOK_URL", "http://192.0.2.1:9002/webhook")
        workspace.run("lab", "up", SPEC)
        layout = Lab().layout
        layout.mirror.append(images)
        Lab().apply(layout)
        with subprocess.Popen(Lab().inside(receiver)) as process:
            try:
                assert workspace.up("--mitogen")["verify"]["figures"]["faults"] == []
                yield workspace
            finally:
                process.kill()


@pytest.fixture(scope="module")
def prometheus(lab):
    def ready():
        pods = lab.kubectl("-nmonitoring", "get", "pods", "-lapp.kubernetes.io/name=prometheus")
        states = [pod["status"] for pod in pods["items"]]
        return [
            state["podIP"]
            for state in states
            for found in state.get("conditions", ())
            if (found["type"], found["status"]) == ("Ready", "True")
        ]

    why = "kubectl get pods,pvc -A; kubectl -nmonitoring get events | tail -40"
    assert eventually(ready, 300), lab.inside("sh", "-c", why).stdout
    return Prometheus(f"{ready()[0]}:9090", Lab().inside)


@pytest.fixture(scope="module", autouse=True)
def traffic_since(lab):
    """Early, since a rate is of the last five minutes."""
    start = f"""cd {PORT} && mkdir -p counters hw_counters && echo 0 >counters/symbol_error &&
        cat >/run/count.py && systemd-run --quiet --same-dir python3 /run/count.py"""
    lab.on(GPU_1, start, COUNT)
    return time.time()


@pytest.fixture(scope="module")
def research(lab):
    return Researcher(lab, "research", "researchers")


@pytest.fixture(scope="module")
def speech(lab):
    return Researcher(lab, "speech", "linguists")


@pytest.fixture(scope="module")
def times():
    """When research's jobs started and ended."""
    return {}


def alerts_told(lab, name):
    events = [event for message in messages(lab, "webhook") for event in message["body"]["events"]]
    return [json.dumps(e) for e in events if (e["event"], e["subject"]) == ("alert", name)]


def test_every_target_is_there_and_up(prometheus, research, times):
    research.await_webhooks()
    research.submit("train", "training", command=TRAIN)
    research.until("train", "running")
    times["train"] = time.time()
    stack = "kube-prometheus-stack"
    expected = {
        "apiserver": 1,
        "coredns": 2,
        "kubelet": 3 * len(NODES),  # its own metrics, its containers' and their probes'
        "node-exporter": len(NODES),
        "rackwright-agents": len(NODES),
        "kube-state-metrics": 1,
        f"{stack}-operator": 1,
        f"{stack}-prometheus": 2,  # each with its config reloader
        f"{stack}-alertmanager": 2,
        "kueue-controller-manager-metrics-service": 2,
        "monitoring/rackwright-training": 1,
    }

    def found():
        targets = prometheus.targets()
        down = [(t["scrapeUrl"], t["lastError"]) for t in targets if t["health"] != "up"]
        return Counter(target["labels"]["job"] for target in targets), down

    eventually(lambda: found() == (expected, []), 240)
    assert found() == (expected, [])
    for metric in ("node_load1", "rackwright_node_examined_timestamp_seconds"):
        assert {labels["node"] for labels, _ in prometheus.query(metric)} == set(NODES)
    assert used("state") <= set(prometheus.get("label/__name__/values"))


def test_the_metrics_and_silences_are_on_their_lasting_volumes(lab, prometheus):
    volumes = "/var/lib/rackwright/volumes"
    assert lab.on(CONTROL, f"ls {volumes}/metrics/prometheus-db/wal")
    assert lab.on(CONTROL, f"ls {volumes}/silences") == "alertmanager-db\n"


def test_the_queues_panels_count_each_job_once(prometheus, research, speech, times):
    speech.submit("broken", "training", command="false", gpus=1, retries=0)
    speech.until("broken", "failed")
    research.submit("borrower", "training", command=FOREVER, priority="low")
    research.until("borrower", "running")
    times["borrowed"] = time.time()
    speech.submit("owner", "training", command=FOREVER, gpus=1)
    speech.until("owner", "running")
    times["reclaimed"] = time.time()
    for name in ("gang", "other-gang"):
        research.submit(name, "training", command=FOREVER, nodes=2, priority="low")

    prometheus.shows("queues", "Waiting", {"research": 3, "speech": 0})
    prometheus.shows("queues", "Running", {"research": 1, "speech": 1})
    prometheus.shows("queues", "GPUs held", {"research h100-sxm": 2, "speech h100-sxm": 1})
    prometheus.shows("queues", "GPUs guaranteed", {"research h100-sxm": 3, "speech h100-sxm": 1})
    prometheus.shows("queues", "Evictions an hour", {"research Preempted": 1})
    prometheus.shows("tenants", "GPUs in use", {"research": 2, "speech": 1})
    roles = {labels["replica_role"] for labels, _ in prometheus.query("kueue_pending_workloads")}
    assert roles == {"leader", "follower"}


def test_a_jobs_wait_is_shown(prometheus, research, speech):
    for name in ("borrower", "gang", "other-gang"):
        research.job("delete", name)
    submitted = time.time()
    speech.submit("late", "training", command=FOREVER)  # it needs both GPUs of the owner's node
    time.sleep(45)
    speech.job("delete", "owner")
    speech.until("late", "running")
    longest = time.time() - submitted
    # Of speech's three jobs it has waited longest. Each of Kueue's buckets is twice the last.
    assert eventually(lambda: prometheus.panel("queues", "Wait of nine in ten")["speech"] > 40, 90)
    assert prometheus.panel("queues", "Wait of nine in ten")["speech"] < 2 * longest


def test_a_jobs_reports_are_shown(prometheus):
    prometheus.shows("queues", "Steps a second", {"research/train": approx(STEPS_A_SECOND, 0.05)})
    prometheus.shows("storage", "Checkpoint time", {"research/train": CHECKPOINT})


def test_a_disk_and_a_volume_are_as_full_as_they_were_made(lab, prometheus, research):
    node = research.pods("train")[0]["spec"]["nodeName"]
    research.shell("train", "cd /mnt/scratch; fallocate -l 400M big; seq 5000 | xargs touch")
    size, block, files = map(int, lab.on(node, "stat -fc '%b %S %c' /cache/0").split())
    # An empty XFS has its log and reserves, of about 5%.
    full, crowded = (
        approx(400 * 2**20 / (size * block) + 0.05, abs=0.03),
        approx(5000 / files, 0.05),
    )
    some = {"seconds": 240, "among_others": True}
    disk = lab.on(node, "findmnt --noheadings --output=SOURCE /cache/0").strip()
    prometheus.shows("storage", "Fullest local disks", {f"{node} {disk}": full}, **some)
    prometheus.shows("storage", "Fullest volumes", {"research/scratch": full}, **some)
    prometheus.shows("storage", "Most files, of the limit", {"research/scratch": crowded}, **some)


def test_the_fabrics_panels_show_a_ports_counters(lab, prometheus, traffic_since):
    time.sleep(max(0, traffic_since + 330 - time.time()))
    port, some = f"{GPU_1} {NIC}", {"among_others": True}
    lab.on(GPU_1, f"echo 40 >{PORT}/counters/symbol_error")
    prometheus.shows("fabric", "Sent, by device", {NIC: approx(800e6, 0.02)})
    prometheus.shows("fabric", "Retransmits", {port: approx(50 / 100_000, 0.02)}, **some)
    prometheus.shows("fabric", "Out of order", {port: approx(7, 0.02)})
    prometheus.shows("fabric", "Waiting to send", {port: approx(900, 0.02)})
    prometheus.shows("fabric", "Link errors an hour", {port: approx(40, 0.15)})


def test_gpu_hours_add_up(prometheus, times):
    seconds = time.time() - times["train"] + times["reclaimed"] - times["borrowed"]
    # Both jobs had two GPUs. The sum is of a sample a minute, which is up to a minute old.
    expected = {"research": approx(2 * seconds / 3600, abs=2 * 150 / 3600)}
    prometheus.shows("tenants", "GPU-hours in this period", expected, 0, among_others=True)


def test_every_rule_is_evaluated_and_tenants_work_raises_no_alert(lab, prometheus):
    """Jobs have waited and failed. An alert would be pending at once, long before it fired."""
    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert {"GpuHot", "CertificatesExpiring", "KubeJobFailed"} <= {rule["name"] for rule in rules}
    assert [(rule["name"], rule.get("lastError")) for rule in rules if rule["health"] != "ok"] == []
    assert prometheus.query('kube_job_failed{namespace="speech",condition="true"} == 1')
    of_tenants = 'ALERTS{namespace=~"research|speech",alertname=~"Kube.+",severity!="info"}'
    assert prometheus.query(f"count by (alertname) (last_over_time({of_tenants}[1h]))") == []
    raised = f'ALERTS{{severity=~"warning|critical",alertname!~"{OF_THE_HOST}|{OF_THE_START}"}}'
    on_the_hosts_disk = 'ALERTS{alertname="KubePersistentVolumeFillingUp",namespace="monitoring"}'
    assert prometheus.query(f"{raised} unless {on_the_hosts_disk}") == []


def test_faults_reach_the_receiver(lab, research):
    assert not alerts_told(lab, "LinkErrors") + alerts_told(lab, "CheckpointSlow")
    lab.on(GPU_1, f"echo 500 >{PORT}/counters/symbol_error")
    research.shell("train", f"/rackwright/report checkpoint {2 * CHECKPOINT}")
    for name, text in (
        ("LinkErrors", f"{NIC} of {GPU_1} has had over 120 link errors"),
        ("CheckpointSlow", "The last checkpoint of research/train took 200% of the usual time"),
    ):
        (told,) = eventually(lambda name=name: alerts_told(lab, name), 180)
        assert text in told


def test_a_pulled_cable_is_counted(lab, prometheus):
    def down():
        return sum(prometheus.panel("fabric", "Ports that are not active").values())

    before = down()
    lab.run("lab", "inject", "pull-cable", GPU_2)
    assert eventually(lambda: down() == before + 1, 90), (before, down())


def test_a_stopped_node_is_told_and_only_its_targets_are_down(lab, prometheus):
    lab.run("lab", "inject", "power-off", GPU_2)
    (told,) = eventually(lambda: alerts_told(lab, "KubeNodeUnreachable"), 300)
    assert GPU_2 in told
    down = [(labels["node"], labels["job"]) for labels, _ in prometheus.query("up == 0")]
    jobs = (*["kubelet"] * 3, "node-exporter", "rackwright-agents")
    assert sorted(down) == [(GPU_2, job) for job in jobs]


def test_every_panel_that_needs_no_gpu_has_been_asked(prometheus):
    assert prometheus.asked == set(PANELS) - NEED_DCGM
