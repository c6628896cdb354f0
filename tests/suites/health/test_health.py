"""Fencing and screening on a lab cluster with a spare. The tests run in order."""

import json
import shlex
import time

import pytest

from rackwright.core import labels
from rackwright.lab.control import Lab

from health_lab import (
    CONTROL,
    ONE,
    SECRETS,
    SPARE,
    TWO,
    WRITE,
    await_ranks,
    await_states,
    fencing_spec,
    messages,
    require_one_writer_at_a_time,
    running,
    standing,
    told,
    writes,
)
from lab_support import SPEC, eventually
from researcher import Researcher


@pytest.fixture(scope="module")
def lab(workspaces, tmp_path_factory):
    workspace = workspaces(fencing_spec())
    with running(workspace, tmp_path_factory.mktemp("served")):
        workspace.up("--mitogen")
        await_states(workspace, "healthy", "healthy", "spare")
        yield workspace


@pytest.fixture(scope="module")
def research(lab):
    return Researcher(lab, "research", "researchers")


def test_an_agents_credentials_can_change_no_other_node(lab):
    def write_status(name):
        node = shlex.quote(json.dumps(lab.kubectl("get", "node", name)))
        replace = f"replace --raw /api/v1/nodes/{name}/status -f -"
        kubectl = "kubectl --kubeconfig=/etc/kubernetes/kubelet.conf"
        return lab.on(ONE, f"printf %s {node} | {kubectl} {replace} 2>&1; true")

    assert eventually(lambda: '"kind":"Node"' in write_status(ONE))
    assert f'not allowed to modify node "{TWO}"' in write_status(TWO)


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


def test_faults_everywhere_during_an_outage_trip_the_limit_and_none_is_lost(lab, research):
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
    research.await_webhooks()


def test_a_job_waits_for_a_cut_off_node_whose_bmc_is_another_machines(lab, research):
    def lead_to_bmc_of(name):
        address = Lab().layout.machines[name].bmc
        lab.inside("kubectl", "label", "--overwrite", "node", TWO, f"{labels.BMC}={address}")

    job = {"command": WRITE.format("held"), "nodes": 2, "retries": 0, "volumes": "work"}
    research.submit("held", "training", **job)
    await_ranks(research, "held", ONE, TWO)
    assert eventually(lambda: len(writes(lab, "held")) == 2)
    lead_to_bmc_of(ONE)
    began = time.time()
    lab.run("lab", "inject", "cut-off", TWO)
    assert eventually(lambda: ("waiting", TWO) in told(lab), 180), told(lab)
    assert eventually(lambda: "its BMC shows another machine" in str(messages(lab, "feishu")))
    assert not eventually(lambda: len(writes(lab, "held")) > 2, 20)
    assert all(machine.powered for machine in Lab().layout.machines.values())
    assert "its jobs wait" in standing(lab)[TWO]["reason"]

    lab.run("lab", "inject", "power-off", TWO)
    lab.inside("rackwright", "stopped", SPEC, TWO)
    await_ranks(research, "held", ONE, SPARE)
    require_one_writer_at_a_time(lab, "held", began)
    research.job("delete", "held")
    lead_to_bmc_of(TWO)
    lab.run("lab", "inject", "power-on", TWO)
    await_states(lab, "healthy", "healthy", "spare", seconds=240)


def test_a_node_that_loses_power_is_fenced_and_its_job_goes_on(lab, research):
    research.submit("long", "training", command="sleep 9999", nodes=2, retries=0, volumes=[])
    await_ranks(research, "long", ONE, TWO)
    lab.run("lab", "inject", "power-off", ONE)
    await_states(lab, "fenced", "healthy", "healthy")
    await_ranks(research, "long", TWO, SPARE)
    assert standing(lab)[ONE]["reason"] == "it has gone silent (powered off)"


def test_no_key_is_in_a_file_or_a_log(lab):
    log = lab.inside(
        "kubectl", "-nrackwright-system", "logs", "-lapp.kubernetes.io/name=health", "--tail=-1"
    )
    assert f"fenced {ONE}" in log.stdout
    files = [
        path.read_text(errors="replace") for path in lab.spec.parent.rglob("*") if path.is_file()
    ]
    hidden = SECRETS["CHAT_KEY"], SECRETS["RACKWRIGHT_BMC_PASSWORD"], ":9002"
    assert not [secret for secret in hidden for text in (log.stdout, *files) if secret in text]
