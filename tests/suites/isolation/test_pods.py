"""A tenant's pod has its own GPUs, their share of the node, and nothing more.

The lab's GPU server has 2 GPUs, 2 GB of memory and a disk of 2 GB. One GPU's share is so 850 MB of
memory, 500 MB of scratch space and, by the spec, 200 processes.
"""

import copy
import json
from contextlib import contextmanager

import pytest
import yaml
from kubernetes.utils import parse_quantity

from isolation_lab import ONE
from lab_support import eventually
from researcher import IMAGE

GPU = "nvidia.com/gpu"
TOOLKIT = "/etc/nvidia-container-runtime/config.toml"
SLEEP = ["python3", "-c", "import time; time.sleep(9999)"]
LIST_GPUS = (
    "import os, subprocess\n"
    "if os.path.exists('/usr/bin/nvidia-smi'): subprocess.run(['nvidia-smi', '-L'], check=True)"
)
COUNT_THREADS = """
import threading, time
threading.stack_size(65536)
stop, count = threading.Event(), 0
try:
    while count < 1000:
        threading.Thread(target=stop.wait).start()
        count += 1
except RuntimeError:
    pass
stop.set()
print(count)
"""


def pod(name, gpus=0, image=IMAGE, **container):
    main = {"name": "main", "image": image, "command": SLEEP}
    main["resources"] = {"limits": {GPU: gpus} if gpus else {}}
    spec = {
        "containers": [main | container],
        "nodeSelector": {"kubernetes.io/hostname": ONE, "rackwright.io/flavor": "h100-sxm"},
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


class Running:
    def __init__(self, member, name):
        self.member, self.name = member, name

    def python(self, program, expect=0):
        words = ("kubectl", "exec", self.name, "--", "python3", "-c", program)
        return self.member.run(*words, expect=expect).stdout

    def gpus(self):
        return {line.split("UUID: ")[1] for line in self.python(LIST_GPUS).splitlines()}


@contextmanager
def running(member, manifest):
    name = manifest["metadata"]["name"]
    member.create(manifest, dry_run=False)
    try:
        member.run("kubectl", "wait", "--for=condition=Ready", f"pod/{name}", "--timeout=90s")
        yield Running(member, name)
    finally:
        member.run("kubectl", "delete", "pod", name, "--timeout=60s")


@contextmanager
def job(member, name, kind="data", **keys):
    """With the limits that the cluster gives it."""
    path = member.lab.root / f"{name}.yaml"
    plain = {"kind": kind, "name": name, "image": IMAGE, "cpus": 0.01}
    path.write_text(yaml.safe_dump(plain | keys))
    member.job("submit", path)
    try:
        yield
    finally:
        member.job("delete", name)


@pytest.fixture
def owner(research):
    with running(research, pod("owner", gpus=1)) as found:
        yield found


def test_a_pod_cannot_name_gpus_in_its_spec(owner, speech):
    every = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]
    assert "may only be void" in speech.create(pod("thief", env=every), expect=1).stderr
    assert len(owner.gpus()) == 1


@pytest.mark.parametrize("image", ["cuda:12", "cuda:8"])
def test_an_image_that_asks_for_every_gpu_gets_those_of_its_pod(owner, speech, image):
    with running(speech, pod("none", image=f"lab.invalid/{image}")) as thief:
        assert thief.gpus() == set()
    with running(speech, pod("one", gpus=1, image=f"lab.invalid/{image}")) as neighbour:
        assert len(neighbour.gpus()) == len(owner.gpus()) == 1
        assert neighbour.gpus() != owner.gpus()


def test_nor_do_a_secret_and_a_volume_at_the_plugins_path_give_any(owner, speech):
    secret = ("secret", "generic", "every", "--from-literal=NVIDIA_VISIBLE_DEVICES=all")
    speech.run("kubectl", "create", *secret)
    mounts = [{"name": "v", "mountPath": "/var/run/nvidia-container-devices/all"}]
    forged = pod("forged", envFrom=[{"secretRef": {"name": "every"}}], volumeMounts=mounts)
    forged["spec"]["volumes"] = [{"name": "v", "emptyDir": {}}]
    with running(speech, forged) as thief:
        assert (thief.gpus(), len(owner.gpus())) == (set(), 1)
    speech.run("kubectl", "delete", "secret", "every")


def test_the_runtimes_default_is_found_and_put_back(lab, speech):
    def gpus_of_a_thief():
        with running(speech, pod("thief", image="lab.invalid/cuda:12")) as thief:
            return len(thief.gpus())

    lab.on(ONE, f"sed -i /unprivileged/s/false/true/ {TOOLKIT}")
    try:
        assert gpus_of_a_thief() == 2
        assert {fault["check"] for fault in lab.faults(f"--limit={ONE}")} == {"gpu-access"}
    finally:
        lab.bringup(f"--limit={ONE}")
    assert gpus_of_a_thief() == 0


def test_on_a_node_in_service_the_plugin_changes_the_runtime(lab, owner, speech):
    """As a node of the last release is found: with no settings, and a job running."""
    before = owner.gpus()
    lab.on(ONE, "rm -r /etc/nvidia-container-runtime")
    lab.bringup(f"--limit={ONE}")
    assert lab.on(ONE, f"ls {TOOLKIT} 2>/dev/null; true") == ""
    plugin = ("-nrackwright-system", "-lapp.kubernetes.io/name=nvidia-device-plugin")
    lab.inside("kubectl", "delete", "pods", *plugin, f"--field-selector=spec.nodeName={ONE}")
    lab.require_healthy()
    with running(speech, pod("late", gpus=1, image="lab.invalid/cuda:12")) as neighbour:
        assert (len(neighbour.gpus() - before), owner.gpus()) == (1, before)


def test_a_critical_xid_withdraws_its_gpu_and_an_applications_does_not(lab, speech):
    def offered():
        return lab.kubectl("get", "node", ONE)["status"]["allocatable"][GPU]

    lab.on(ONE, "cat >>/run/simulated-nvidia/xids", "1 32\n1 94\n0 48\n")
    try:
        assert eventually(lambda: offered() == "1"), offered()
        with running(speech, pod("spared", gpus=1)) as spared:
            assert spared.gpus() == {"GPU-51a1a7ed-0000-0000-0000-000000000001)"}
    finally:
        plugin = ("-nrackwright-system", "-lapp.kubernetes.io/name=nvidia-device-plugin")
        lab.inside("kubectl", "delete", "pods", *plugin, f"--field-selector=spec.nodeName={ONE}")
    assert eventually(lambda: offered() == "2", 90)


def test_a_pod_cannot_ask_for_more_than_its_gpus_share(research, speech):
    for resource, size in (("memory", "1700M"), ("ephemeral-storage", "1G")):
        one, two = (pod("p", resources={"limits": {GPU: n, resource: size}}) for n in (1, 2))
        assert "the share of this pod" in speech.create(one, expect=1).stderr
        research.create(two)
    said = speech.submit("big", "data", command="true", memory="1700MB", expect=2).stderr
    assert "share of a node is 0.85GB" in said


def test_memory_ends_at_the_share(research, speech):
    command = ["python3", "-c", "b'x' * 1100 * 10**6"]
    with job(speech, "hog", command=command, gpus=1, retries=0):
        speech.until("hog", "failed")
        (status,) = speech.pods("hog")[0]["status"]["containerStatuses"]
        assert status["state"]["terminated"]["exitCode"] == 137
    with job(research, "whole", command=command, gpus=2, retries=0):
        research.until("whole", "done")


def test_a_hand_written_pod_that_states_no_limit_has_one(owner, speech):
    with running(speech, pod("hog")) as hog:
        hog.python("b'x' * 600 * 10**6")
        hog.python("b'x' * 1100 * 10**6", expect=137)
    owner.python("b'x' * 600 * 10**6")


def test_shared_memory_ends_at_the_share(research):
    command = "df --block-size=MB --output=size /dev/shm | tail -1"
    with job(research, "shm", command=command, gpus=1, pool="dev", retries=0):
        research.until("shm", "done")
        assert research.job("logs", "shm").stdout.strip() in ("425MB", "426MB")  # half a GPU's


def test_scratch_space_ends_at_the_share(research, speech):
    """The kubelet measures it about once a minute."""
    fill = ["sh", "-c", "head -c 700000000 /dev/zero >/scratch/file; sleep 9999"]

    def filler(gpus):
        manifest = pod("filler", gpus, command=fill)
        (main,) = manifest["spec"]["containers"]
        main["resources"]["limits"]["ephemeral-storage"] = f"{500 * gpus}M"
        main["volumeMounts"] = [{"name": "v", "mountPath": "/scratch"}]
        manifest["spec"]["volumes"] = [{"name": "v", "emptyDir": {}}]
        del manifest["spec"]["nodeSelector"]["kubernetes.io/hostname"]
        return manifest

    def status(member):
        return json.loads(member.run("kubectl", "get", "pod/filler", "-ojson").stdout)["status"]

    with running(research, filler(2)) as whole, running(speech, filler(1)):
        assert eventually(lambda: status(speech).get("reason") == "Evicted", 240), status(speech)
        assert "ephemeral" in status(speech)["message"]
        assert whole.python("import os; print(os.path.getsize('/scratch/file'))") == "700000000\n"


def test_processes_end_at_the_share(research, speech):
    with running(speech, pod("one", gpus=1)) as one:
        assert 150 < int(one.python(COUNT_THREADS)) < 200
    with running(research, pod("two", gpus=2)) as two:
        assert eventually(lambda: 350 < int(two.python(COUNT_THREADS)) < 400, 20)


def test_the_kubelet_keeps_memory_for_the_system(lab):
    status = lab.kubectl("get", "node", ONE)["status"]
    total, offered = (
        parse_quantity(status[part]["memory"]) for part in ("capacity", "allocatable")
    )
    assert total - offered == 2 * 2**30


def test_only_its_members_enter_a_dev_machine(research, speech):
    colleague = copy.copy(research)
    config = yaml.safe_load(research.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = "colleague"
    colleague.kubeconfig = research.kubeconfig.with_suffix(".colleague")
    colleague.kubeconfig.write_text(yaml.safe_dump(config))
    with job(research, "desk", "dev", user="cy"):
        research.until("desk", "running")
        assert research.shell("desk", "nvidia-smi -L | wc -l").stdout == "1\n"
        assert "someone else's" in colleague.shell("desk", "true", expect=1).stderr
        enter = ("kubectl", "-nresearch", "exec", "deployment/desk", "--", "true")
        assert "forbidden" in speech.run(*enter, expect=1).stderr
