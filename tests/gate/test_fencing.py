"""A GPU, and then a node, is lost under a gang job that checkpoints to the central store."""

import re
import time

from rackwright.lab.control import Lab

from health_lab import (
    ONE,
    SPARE,
    TWO,
    WRITE,
    await_ranks,
    await_states,
    messages,
    require_one_writer_at_a_time,
    standing,
    told,
    writes,
)
from lab_support import SPEC, eventually

TRAIN = (
    'cd /mnt/work; step=$(cat step || echo 0); echo "from step $step"; until [ -e enough ]; do '
    "step=$((step + 1)); [ $PET_NODE_RANK != 0 ] || { echo $step >new && mv new step; }; sleep 1; done"
)


def test_a_cold_start_screens_the_nodes_and_leaves_them_healthy(lab):
    screened = lab.stages["screen"]["figures"]
    assert (screened["nodes"], screened["rounds"], screened["ranks_listed"]) == (3, 3, True)
    assert (screened["bad"], screened["unsure"]) == ({}, {})
    assert round(screened["usual"], 3) == 2.4
    await_states(lab, "healthy", "healthy", "spare")
    assert "lab-gpu-003      gpu      spare" in lab.inside("rackwright", "status", SPEC).stdout
    lab.run("authority", "issue", SPEC, f"--out={lab.root}/reader.pem")
    scrape = f"curl -sS --cacert {lab.spec.with_name('fleet-ca.crt')} https://{Lab().address(ONE)}:9405/metrics"
    page = lab.inside("sh", "-c", f"{scrape} --cert {lab.root}/reader.pem").stdout
    assert "rackwright_node_healthy 1\n" in page
    assert lab.inside("sh", "-c", f"! {scrape}").stdout == ""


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
    assert [said.count(text) for text in ("is fenced", "failed")] == [1, 0]
    # Each state is told once. The wait for the spare is told only if the controller looks then.
    states = re.findall(r"train is (queued|running|done)", said[said.index("train is running") :])
    assert states in (["running", "done"], ["running", "queued", "running", "done"])


def require_up_to_go_on_without(lab, research, node):
    """The job has every GPU that is left, and keeps them."""
    before = {pod["metadata"]["uid"] for pod in research.pods("cut")}
    stages = lab.up("--mitogen", "--skip=switches", expect=1)
    unwell = {
        name: s["status"] for name, s in stages.items() if s["status"] in ("partial", "failed")
    }
    assert unwell == {"bringup": "partial", "verify": "partial"}, stages
    assert list(stages["bringup"]["lost"]) == [node]
    verdict = stages["verify"]["figures"]
    assert len(verdict["untested"]) == 1, stages
    assert {fault["node"] for fault in verdict["faults"]} == {node}
    assert {pod["metadata"]["uid"] for pod in research.pods("cut")} == before


def test_a_node_that_is_cut_off_is_powered_off_before_its_job_restarts(
    lab, research, record_property
):
    job = {"command": WRITE.format("cut"), "nodes": 2, "retries": 0, "volumes": "work"}
    research.submit("cut", "training", **job)
    await_ranks(research, "cut", ONE, TWO)
    assert eventually(lambda: len(writes(lab, "cut")) == 2)
    began = time.time()
    lab.run("lab", "inject", "cut-off", ONE)
    await_ranks(research, "cut", TWO, SPARE, seconds=240)
    record_property("seconds until running after a cut", round(time.time() - began))
    assert [name for name, m in Lab().layout.machines.items() if not m.powered] == [ONE]
    require_one_writer_at_a_time(lab, "cut", began)
    assert eventually(lambda: told(lab)[-2:] == [("fenced", ONE), ("powered-off", ONE)]), told(lab)
    assert "could not be powered off" not in str(messages(lab, "webhook"))
    require_up_to_go_on_without(lab, research, ONE)

    research.job("delete", "cut")
    lab.inside("rackwright", "power", SPEC, "on", f"--limit={ONE}")
    Lab().wait_for(ONE)
    await_states(lab, "healthy", "healthy", "spare", seconds=240)
    lab.require_healthy()
