"""One lab, from blank machines on. The tests run in order, and each leaves the cluster healthy."""

import json
import os
import re
import shutil
import signal
import stat
from xml.etree import ElementTree

import pytest

from rackwright.core import events
from rackwright.lab.control import Lab
from rackwright.runners.tools.cache import ToolUnavailableError
from rackwright.runners.tools.pulumi import ensure_engine

from lab_support import SPEC, eventually, host_footprint, left_behind
from support import skip_unless_ci

GPU_1, GPU_2, LEAF = "lab-gpu-001", "lab-gpu-002", "lab-compute-leaf-001"
NODES = ("lab-control-001", GPU_1, GPU_2)


@pytest.fixture(scope="module")
def untouched_host():
    """Pulumi is installed first: building it in `lab up` could pass a command's time limit."""
    try:
        ensure_engine(print)
    except ToolUnavailableError as error:
        skip_unless_ci(str(error))
    return host_footprint()


@pytest.fixture(scope="module")
def lab(untouched_host, workspaces):
    workspace = workspaces()
    workspace.run("lab", "up", SPEC)
    return workspace


@pytest.fixture(scope="module")
def cold_start(lab):
    blank = lab.json("verify", expect=1)
    dry = lab.up("--dry-run")
    installed = lab.on(GPU_1, "command -v kubelet nvidia-smi containerd; hostname")
    return {"blank": blank, "dry": dry, "installed": installed, "stages": lab.up(yes=False)}


@pytest.fixture(scope="module")
def first_cluster(lab, cold_start):
    return describe(lab)


def not_done(stages):
    return [name for name, stage in stages.items() if stage["status"] != "done"]


def describe(lab):
    """What makes two clusters the same, without the keys and ids that each start makes anew."""
    nodes = lab.kubectl("get", "nodes")["items"]
    kinds = "namespace,configmap,resourcequota,rolebinding,daemonset,pv,pvc,storageclass"
    objects = lab.kubectl("get", kinds, "-A", "-lapp.kubernetes.io/managed-by=rackwright")["items"]
    state = json.loads(lab.inside("pulumi", "stack", "export", "-s", "lab").stdout)["deployment"]
    files = "/etc/nccl.conf /etc/netplan/* /etc/containerd/config.toml /etc/sysctl.d/90-*"
    return {
        "nodes": {
            n["metadata"]["name"]: (
                n["metadata"]["labels"],
                n["status"]["allocatable"].get("nvidia.com/gpu"),
            )
            for n in nodes
        },
        "objects": sorted(
            (
                o["kind"],
                o["metadata"].get("namespace", ""),
                o["metadata"]["name"],
                str({k: v for k, v in o.get("data", {}).items() if k not in ("ca.crt", "lineage")}),
            )
            for o in objects
        ),
        "resources": sorted(resource["urn"] for resource in state["resources"]),
        "pending": state.get("pending_operations"),
        "machines": [lab.on(n, f"dpkg --get-selections; cat {files} 2>&1 || true") for n in NODES],
        "switch": lab.on(LEAF, "vtysh -c 'show running-config'"),
    }


def test_machines_arrive_blank_and_a_dry_run_leaves_them_so(cold_start):
    faults = {(fault["node"], fault["check"]) for fault in cold_start["blank"]["faults"]}
    assert {node for node, check in faults if not check.startswith("switch-")} == {*NODES, "lab"}
    assert ("lab-compute-leaf-001", "switch-sessions") in faults
    for stage in ("switches", "pulumi"):
        assert cold_start["dry"][stage]["changes"] == cold_start["stages"][stage]["changes"]
    assert cold_start["dry"]["bringup"]["changes"] > 30
    assert cold_start["installed"] == "blank\n"


def test_every_stage_runs(cold_start, first_cluster):
    stages = cold_start["stages"]
    assert list(stages) == [
        *("check", "lock", "switches", "boot", "bringup", "cabling", "pulumi"),
        *("backup", "platform", "screen", "warm", "verify"),
    ]
    assert not_done(stages) == ["boot", "screen", "warm"]
    assert all(stages[name]["changes"] for name in ("switches", "bringup", "pulumi"))
    assert first_cluster["nodes"][GPU_1][1] == "2"


def test_a_two_node_job_talks_over_every_pair_of_rails(lab, cold_start):
    output = lab.run("lab", "job").stdout
    addresses = {cable["a"]["address"] for cable in lab.json("plan")["clusters"]["lab"]["cables"]}
    reached = re.findall(r"reached rail \d at (\S+) from rail \d at (\S+)", output)
    assert len(set(reached)) == 8
    assert {f"{address}/31" for pair in reached for address in pair} == addresses - {None}
    assert set(re.findall(r"has 2 GPUs \(simulated\) on (\S+)", output)) == {GPU_1, GPU_2}
    assert lab.on(GPU_1, "cat /cache/0/volumes/scratch/research/rank-*.done") == "done\n"


def test_a_tenant_is_held_to_its_quota_and_namespace(lab, cold_start):
    member = ("kubectl", "--as=someone", "--as-group=researchers")
    limits = {
        "spec": {
            "containers": [
                {"name": "c", "image": "x", "resources": {"limits": {"nvidia.com/gpu": 5}}}
            ]
        }
    }
    greedy = lab.inside(
        *(*member, "-nresearch", "run", "greedy", "--image=x", f"--overrides={json.dumps(limits)}"),
        expect=1,
    )
    assert "exceeded quota" in greedy.stderr
    assert "forbidden" in lab.inside(*member, "-nkube-system", "get", "secrets", expect=1).stderr


def test_a_second_up_changes_nothing(lab, cold_start):
    stages = lab.up(yes=False)
    assert not_done(stages) == ["boot", "screen", "warm"]
    assert {name: stage["changes"] for name, stage in stages.items()} == dict.fromkeys(stages, 0)


def test_credentials_stay_in_the_kubeconfig(lab, cold_start):
    state = lab.spec.with_name(".rackwright")
    kubeconfig = state / "clusters/lab/kubeconfig"
    assert stat.S_IMODE(kubeconfig.stat().st_mode) == 0o600
    key = re.search(r"client-key-data: (\S+)", kubeconfig.read_text())[1][100:140]
    for path in (p for p in lab.root.rglob("*") if p.is_file() and p != kubeconfig):
        assert key not in path.read_text(errors="replace"), path
    tokens = lab.on(NODES[0], "kubeadm token list -o go-template='{{.token}} '").split()
    assert tokens
    for node in NODES:
        journal = lab.on(node, "journalctl --no-pager")
        assert not [token for token in tokens if token in journal]


def test_the_native_tools_each_do_their_stage(lab, cold_start):
    lab.on(GPU_1, "rm /etc/nccl.conf")
    suite = ("pytest", "--pyargs", "rackwright.conformance.suite", f"--fleet={SPEC}")
    failed = lab.inside(*suite, expect=1).stdout
    assert f"{GPU_1}: nccl: NCCL_IB_HCA: expected =mlx5_0:1,mlx5_3:1, found nothing" in failed
    lab.inside(*suite, f"--hosts=ssh://{GPU_2}")

    playbook = ("ansible-playbook", "-i", SPEC, "playbooks/bringup.yml")
    assert re.search(rf"{GPU_1} .* changed=1 ", lab.inside(*playbook, "--tags=nccl").stdout)
    lab.inside(*suite)

    lab.inside("kubectl", "-nresearch", "delete", "resourcequota", "tenant")
    assert "1 created" in lab.inside("pulumi", "up", "-s", "lab", "--yes", "--refresh").stdout
    assert lab.kubectl("-nresearch", "get", "resourcequota", "tenant")["spec"]["hard"]
    outputs = json.loads(lab.inside("pulumi", "stack", "output", "-s", "lab", "--json").stdout)
    assert (outputs["gpus"], outputs["endpoint"]) == (4, "https://192.0.2.7:6443")
    assert outputs["fabrics"]["compute"]["rails"][1]["hosts"]


def test_the_native_tools_refuse_a_lock_that_is_behind(lab, cold_start):
    spec = lab.spec.read_text()
    lab.spec.write_text(spec.replace("count: 2\n        grow_to", "count: 3\n        grow_to"))
    try:
        for command in (
            "pulumi preview -s lab",
            f"ansible-playbook -i {SPEC} playbooks/bringup.yml",
            f"pytest --pyargs rackwright.conformance.suite --fleet={SPEC}",
        ):
            assert "rackwright lock" in lab.inside("sh", "-c", f"! {command} 2>&1").stdout, command
    finally:
        lab.spec.write_text(spec)


def test_an_unknown_host_key_is_refused(lab, cold_start):
    known_hosts = lab.spec.with_name(".rackwright") / "lab/known_hosts"
    enrolled = known_hosts.read_text()
    lab.inside(
        "sh",
        "-c",
        'for s in "$ANSIBLE_SSH_CONTROL_PATH_DIR"/*; do ssh -S "$s" -O exit x; done; true',
    )
    known_hosts.write_text("")
    try:
        faults = lab.json("verify", "--limit", GPU_1, expect=1)["faults"]
        failed = lab.json("bringup", "--limit", GPU_1, expect=1)["failed"]
    finally:
        known_hosts.write_text(enrolled)
    assert all("Host key verification failed" in fault["found"] for fault in faults)
    assert "Host key verification failed" in failed[GPU_1]


def test_verify_names_each_fault_and_up_repairs_it(lab, cold_start):
    lab.run("lab", "inject", "driver-version", GPU_1)
    lab.run("lab", "inject", "rail-mtu", GPU_2)
    lab.run("lab", "inject", "unmount-cache", GPU_2)
    faults = lab.json("verify", "--junit=report.xml", "--skip-platform", expect=1)["faults"]
    assert {(f["node"], f["check"], f["expected"], f["found"]) for f in faults} == {
        (GPU_1, "gpu-driver", "580.178.04", "580.95.05"),
        (GPU_1, "fabric-manager", "580.178.04", "580.95.05"),
        (GPU_1, "driver-hold", "held", "free to change"),  # apt lifts a hold that it overrides
        (GPU_2, "rail-mtu", "9000", "1500"),
        (GPU_2, "cache-mount", "a cache disk", "not mounted"),
    }
    assert len(ElementTree.parse(lab.root / "report.xml").findall(".//failure")) == 5

    asked = lab.inside("rackwright", "up", SPEC, expect=1)
    assert "Change 2 nodes in service? There is no terminal" in asked.stdout
    assert re.search(rf"{GPU_2}:\n +roles to run: .*rails", asked.stderr)
    assert len(lab.faults()) == len(faults)
    assert lab.up()["verify"]["figures"]["faults"] == []
    assert lab.on(GPU_2, "cat /cache/0/volumes/scratch/research/rank-*.done") == "done\n"
    held = lab.on(GPU_1, "apt-mark showhold").split()
    assert {"nvidia-open", "libnvidia-ml1", "nvidia-fabricmanager"} <= set(held)


def test_a_live_switch_is_changed_only_with_consent(lab, cold_start):
    route, show = "ip route 203.0.113.0/24 blackhole", "vtysh -c 'show running-config'"
    only = "--skip=bringup,cabling,pulumi,backup,verify"
    lab.on(LEAF, f"vtysh -c 'configure terminal' -c '{route}'")
    asked = lab.inside("rackwright", "up", SPEC, only, expect=1)
    assert "Change 1 live switch?" in asked.stdout
    assert "203.0.113.0/24" in asked.stderr
    assert "203.0.113.0/24" in lab.on(LEAF, show)
    lab.up(only)
    assert "203.0.113.0/24" not in lab.on(LEAF, show)


def test_a_lost_state_folder_comes_back_from_the_control_node(lab, cold_start):
    """The lab's own keys stand for what the operator has elsewhere."""
    state = lab.spec.with_name(".rackwright")
    for path in state.iterdir():
        if path.name != "lab":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    assert "rackwright recovery restore" in lab.up(expect=1)["check"]["summary"]
    lab.inside("rackwright", "recovery", "restore", SPEC, f"--identity={state}/lab/recovery.key")
    lab.inside("pulumi", "preview", "-s", "lab", "--refresh", "--expect-no-changes")
    assert not any(stage["changes"] for stage in lab.up(yes=False).values())


def test_down_leaves_nothing(lab, first_cluster, untouched_host):
    assert {"namespaces, and so processes", "cgroups"} <= set(left_behind(untouched_host))
    lab.run("lab", "down")
    assert eventually(lambda: not left_behind(untouched_host), 10), left_behind(untouched_host)
    assert not lab.spec.with_name(".rackwright").exists()


def test_up_killed_in_each_stage_ends_in_the_same_cluster(lab, first_cluster):
    lab.run("lab", "up", SPEC)
    lab.spec.with_name("fleet.lock").unlink()
    lab.kill_up_at(events.StageStarted, stage="check")
    lab.kill_up_at(events.StageStarted, stage="lock")
    lab.kill_up_at(events.SwitchConfigured, switch="leaf-001", after=1.5)
    # This one ends within kubeadm init.
    lab.kill_up_at(
        events.TaskChanged, node="control-001", task="^Install and hold Kubernetes", after=5
    )
    lab.kill_up_at(events.TaskChanged, task="Install the kernel headers", after=0.8)
    lab.kill_up_at(events.StageStarted, stage="cabling")
    lab.kill_up_at(
        events.ResourceStep, kind="^Namespace$", name="^tenant-research$", action="created", after=1
    )
    lab.kill_up_at(events.StageStarted, stage="verify", after=0.5)
    stages = lab.up()
    assert [s["stage"] for s in stages.values() if s["status"] == "resumed"] == [
        *("switches", "boot", "bringup", "cabling", "pulumi", "screen", "warm")
    ]
    assert stages["verify"]["status"] == "done"
    assert describe(lab) == first_cluster
    assert "The job is complete" in lab.run("lab", "job").stdout


def test_down_leaves_nothing_after_a_crash(lab, first_cluster, untouched_host):
    os.kill(Lab().pid, signal.SIGKILL)
    assert host_footprint()["cgroups"]
    lab.run("lab", "down")
    assert eventually(lambda: not left_behind(untouched_host), 10), left_behind(untouched_host)
