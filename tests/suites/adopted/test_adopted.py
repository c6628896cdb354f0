"""A cluster that is adopted through its kubeconfig alone. The tests run in order."""

import json
import shutil
import time

import pytest
import yaml
from adopted_lab import NODES, RESOURCE, Adopter, make_site, rdma_devices, site_spec

from rackwright.lab.images import build_all
from rackwright.lab.images.recipes import KUBERNETES
from rackwright.runners.tools.pulumi import ensure_engine

from health_lab import await_ranks
from lab_support import SPEC, eventually
from researcher import Researcher

WAIT = "exec sleep 31415"


def sites_own(lab):
    found = lab.kubectl("-nkube-system", "get", "daemonsets,deployments")["items"]
    return {own["metadata"]["name"]: own["metadata"]["generation"] for own in found}


@pytest.fixture(scope="module")
def lab(workspaces):
    ensure_engine(print)
    build_all(print, KUBERNETES, charts=True)
    workspace = workspaces(site_spec())
    workspace.run("lab", "up", SPEC)
    make_site(workspace)
    workspace.before = sites_own(workspace)
    return workspace


@pytest.fixture(scope="module")
def cloud(lab, tmp_path_factory):
    adopter = Adopter(lab, tmp_path_factory.mktemp("customer"))
    adopter.stages = adopter.up()
    adopter.await_fenced()
    return adopter


@pytest.fixture(scope="module")
def research(lab, cloud):
    member = Researcher(lab, "research", "researchers")
    member.await_webhooks()
    return member


def start(research, name):
    """Return the two nodes on which the job runs, and the one that is left."""
    research.submit(name, "training", command=WAIT, nodes=2, retries=0)
    research.until(name, "running", 180)
    assert eventually(lambda: {p["status"]["phase"] for p in research.pods(name)} == {"Running"})
    used = sorted(pod["spec"]["nodeName"] for pod in research.pods(name))
    return *used, *(node for node in NODES if node not in used)


def test_it_is_adopted_and_what_the_site_runs_is_left_alone(lab, cloud):
    assert cloud.stages["bringup"]["status"] == "skipped"
    screened = cloud.stages["screen"]["figures"]
    assert (screened["nodes"], screened["bad"]) == (3, {})
    assert cloud.stages["verify"]["figures"]["faults"] == []
    site = json.loads(cloud.spec.with_name("fleet.lock").read_text())["clusters"]["cloud"]["site"]
    assert (site["distribution"], site["components"]) == ("kubernetes", {"gpu-operator": ""})
    assert sites_own(lab) == lab.before
    assert not {"gpu-operator", "nvidia-network-operator"} & {
        own["metadata"]["name"] for own in lab.kubectl("get", "namespaces")["items"]
    }
    # The Kueue and the JobSet that now run are not taken for the site's.
    assert cloud.json("adopt")["clusters"]["cloud"] == site | {"errors": [], "warnings": []}


def test_a_two_node_job_is_given_its_rdma_resource(lab, research):
    show = "echo $NCCL_NET $NCCL_IB_HCA $NCCL_IB_TC; ls /dev/infiniband; nvidia-smi -L | wc -l"
    start(research, "pair")
    devices = ",".join(f"{device}:1" for device in rdma_devices(lab))
    for pod in research.pods("pair"):
        said = research.run("kubectl", "exec", pod["metadata"]["name"], "--", "sh", "-c", show)
        assert said.stdout.split() == [
            *("IB", f"={devices}", "106"),
            *("rdma_cm", "uverbs0", "uverbs1"),
            "2",
        ]
    (workload,) = lab.kubectl("-nresearch", "get", "workloads")["items"]
    (admitted,) = workload["status"]["admission"]["podSetAssignments"]
    assert admitted["resourceUsage"][RESOURCE] == "2"
    research.job("delete", "pair")

    alone = "[ ! -e /dev/infiniband ] && [ -z $NCCL_NET ]"
    research.submit("alone", "training", command=alone, retries=0)
    research.until("alone", "done")


def test_a_node_that_loses_a_gpu_is_fenced_and_returns_after_a_reboot(
    lab, cloud, research, record_property
):
    good, broken, idle = start(research, "train")
    began = time.time()
    lab.run("lab", "inject", "drop-gpu", broken)
    assert "Xid 79" in cloud.await_fenced(broken, seconds=60)[broken]["reason"]
    record_property("seconds until fenced", round(time.time() - began))
    await_ranks(research, "train", good, idle)
    record_property("seconds until running", round(time.time() - began))
    bundle = "tar -xzOf /var/lib/rackwright/health/bundles/*.tar.gz --wildcards '*/findings.txt'"
    assert "Xid 79" in lab.on(broken, bundle)

    research.job("delete", "train")
    lab.run("lab", "inject", "reboot", broken)
    cloud.await_fenced(seconds=360)


def test_a_node_whose_rdma_port_is_down_is_fenced(lab, cloud):
    lab.run("lab", "inject", "pull-cable", NODES[2])
    reason = cloud.await_fenced(NODES[2], seconds=90)[NODES[2]]["reason"]
    assert "rdma-devices" in reason
    assert rdma_devices(lab)[0] in reason
    lab.run("lab", "up", SPEC)
    cloud.await_fenced(seconds=240)


def test_verify_finds_what_a_pool_promises_and_its_nodes_lack(lab, cloud, research, tmp_path):
    shutil.copy(cloud.spec.with_name("kubeconfig"), tmp_path)
    spec = yaml.safe_load(cloud.spec.read_text())
    spec["clusters"]["cloud"]["pools"]["gpu"]["rdma"]["resources"] = {RESOURCE: 64}
    spec["clusters"]["cloud"]["tenants"]["research"]["privileged"] = False
    (path := tmp_path / "fleet.yaml").write_text(yaml.safe_dump(spec))
    cloud.run("adopt", path)
    chosen = "--cluster=cloud", f"--limit={NODES[0]}"
    faults = json.loads(cloud.run("verify", path, "--json", *chosen, expect=1).stdout)["faults"]

    research.submit("limit", "training", command="ulimit -l", retries=0)
    research.until("limit", "done")
    limit = research.job("logs", "limit").stdout.split()[-1]
    limited = {} if limit == "unlimited" else {"rdma-memlock": str(int(limit) * 1024)}
    assert {fault["check"]: fault["found"] for fault in faults} == {
        "rdma-resources": "63"
    } | limited


def test_a_silent_nodes_job_waits_until_the_node_is_known_to_be_off(lab, cloud, research):
    cut, good, idle = start(research, "cut")
    first = {pod["metadata"]["uid"] for pod in research.pods("cut")}
    lab.run("lab", "inject", "cut-off", cut)
    assert "rackwright stopped" in cloud.await_fenced(cut)[cut]["reason"]

    def replaced():
        placed = (pod for pod in research.pods("cut") if pod["spec"].get("nodeName"))
        return {pod["metadata"]["uid"] for pod in placed} - first

    assert not eventually(replaced, 60)
    assert lab.on(cut, "grep -ls '3141[5]' /proc/[0-9]*/cmdline; true")  # its rank does run on

    lab.run("lab", "inject", "power-off", cut)
    assert "1 pod" in cloud.run("stopped", cloud.spec, cut).stdout
    await_ranks(research, "cut", good, idle)
