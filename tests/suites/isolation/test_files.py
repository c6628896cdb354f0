"""One tenant tries for another's files, and one member for another's folder. The owners succeed."""

import json
import shlex

import pytest
import yaml

from rackwright.core.errors import StepFailedError
from rackwright.stacks.components.storage.kinds.juicefs import guarded

from isolation_lab import ONE as NODE
from lab_support import eventually
from researcher import Researcher

TOP = "/storage/central"
JUICEFS = "lab.invalid/store/juicefs:1.4"
PRIVATE = "personal folders are private"


def as_account(lab, name, script):
    return lab.on(
        NODE, f"setpriv --reuid={name} --regid={name} --init-groups sh -ec {shlex.quote(script)}"
    )


def member(lab, login):
    """Another member of `research`."""
    found = Researcher(lab, "research", "researchers")
    config = yaml.safe_load(found.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = login
    found.kubeconfig = found.kubeconfig.with_name(f"{found.kubeconfig.stem}-{login}.conf")
    found.kubeconfig.write_text(yaml.safe_dump(config))
    return found


@pytest.fixture
def shell():
    """Starts a job that waits, with its owner's volumes."""
    started = []

    def start(owner, name):
        started.append((owner, name))
        owner.submit(name, "data", command="sleep 9999", gpus=0, pool="gpu")
        owner.until(name, "running")
        return lambda script, expect=0: owner.shell(name, script, expect)

    yield start
    for owner, name in started:
        owner.job("delete", name)


def test_an_account_on_a_node_reaches_only_its_tenants_volumes(lab, research, shell):
    in_pod = shell(research, "files")
    in_pod("echo weights >/mnt/work/model")
    assert eventually(lambda: "/volumes/research/work" in lab.on(NODE, "findmnt --list"))
    assert (
        as_account(lab, "ann", "cd /volumes/research/work && cp model mine && cat mine")
        == "weights\n"
    )
    assert in_pod("cat /mnt/work/mine && rm /mnt/work/mine").stdout == "weights\n"
    as_account(lab, "sam", "touch /volumes/speech/own/mine")
    for path in (
        "/volumes/research/work/model",
        f"{TOP}/volumes/research/work/model",
        f"{TOP}/.trash",
    ):
        with pytest.raises(StepFailedError, match="Permission denied"):
            as_account(lab, "sam", f"ls {path}")
    with pytest.raises(StepFailedError, match="not permitted"):
        as_account(lab, "sam", "exec 3<>/volumes/speech/own/.control")


def test_an_open_store_is_found_and_closed_under_a_running_pod(lab, speech, shell):
    in_pod = shell(speech, "files")
    in_pod("echo words >/mnt/own/corpus")
    lab.on(NODE, f"chmod 777 {TOP}")  # as 0.1 left it
    assert {fault["check"] for fault in lab.faults(f"--limit={NODE}")} == {"storage-private"}
    lab.bringup(f"--limit={NODE}")
    with pytest.raises(StepFailedError, match="Permission denied"):
        as_account(lab, "ann", f"cat {TOP}/volumes/speech/own/corpus")
    assert in_pod("cat /mnt/own/corpus").stdout == "words\n"


def test_a_personal_folder_is_its_owners_alone(lab, shell):
    ann, bob = member(lab, "ann"), member(lab, "bob")
    anns, bobs = shell(ann, "anns"), shell(bob, "bobs")
    anns("echo diary >/mnt/desks/users/ann/note")
    assert "Read-only" in anns("touch /mnt/desks/beside", 1).stderr
    assert bobs("ls /mnt/desks/users").stdout == "bob\n"
    anns("echo weights >/mnt/desks/models/one")
    assert bobs("cat /mnt/desks/models/one").stdout == "weights\n"
    assert PRIVATE in bob.shell("anns", "cat /mnt/desks/users/ann/note", 1).stderr
    (job,) = json.loads(ann.job("print", lab.root / "anns.yaml", "--json").stdout)["items"]
    job["metadata"]["name"] = "again"
    assert PRIVATE in bob.create(job, expect=1).stderr
    ann.create(job)
    assert eventually(lambda: "/volumes/research.ann/desks" in lab.on(NODE, "findmnt --list"))
    assert as_account(lab, "ann", "cat /volumes/research.ann/desks/note") == "diary\n"
    assert as_account(lab, "ann", "cat /volumes/research/desks.models/one") == "weights\n"
    with pytest.raises(StepFailedError, match="Permission denied"):
        as_account(lab, "sam", "cat /volumes/research.ann/desks/note")


def test_a_mount_pod_with_our_patch_gives_no_other_pod_the_control_file(lab):
    """The lab has no CSI driver, so the test makes the pod as that does, with a store in memory."""

    def run(name, script, mount, host, more=(), **container):
        main = {"name": "main", "image": JUICEFS, "command": ["sh", "-ec", script]}
        spec = {
            "nodeName": NODE,
            "terminationGracePeriodSeconds": 2,
            "containers": [main | {"volumeMounts": [{"name": "v", **mount}]} | container],
            "volumes": [{"name": "v", "hostPath": {"path": host, "type": "DirectoryOrCreate"}}],
        }
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name},
            "spec": spec | dict(more),
        }
        (path := lab.root / "pod.json").write_text(json.dumps(pod))
        kubectl("create", f"--filename={path}")
        kubectl("wait", "--for=jsonpath={.status.phase}=Running", f"pod/{name}", "--timeout=120s")

    def kubectl(*words, expect=0):
        return lab.inside("kubectl", "-nrackwright-system", *words, expect=expect)

    patch = json.loads(json.dumps(guarded()).replace("${MOUNT_POINT}", "/jfs/store"))
    client = (
        "juicefs format --no-agent --bucket=/tmp/objects memkv://a store && sleep 5\n"
        "exec juicefs mount --no-agent --no-usage-report --no-syslog --backup-meta=0 memkv://a /jfs/store"
    )
    host, shared = (
        "/var/lib/juicefs/volume",
        {"mountPath": "/jfs", "mountPropagation": "Bidirectional"},
    )
    own = {"lifecycle": patch["lifecycle"], "securityContext": {"privileged": True}}
    try:
        run("mount", client, shared, host, {"hostPID": patch["hostPID"]}, **own)
        # The driver takes a running pod for one whose hook has ended, and so whose client is up.
        lab.on(
            NODE,
            f"mountpoint {host}/store && mkdir {host}/store/own && exec 3<>{host}/store/own/.control",
        )
        run("user", "sleep 9999", {"mountPath": "/v"}, f"{host}/store/own")
        assert kubectl("exec", "user", "--", "sh", "-c", "echo a >/v/f && cat /v/f").stdout == "a\n"
        assert (
            "not permitted"
            in kubectl("exec", "user", "--", "sh", "-c", "exec 3<>/v/.control", expect=2).stderr
        )
    finally:
        kubectl("delete", "pod", "user", "mount", "--ignore-not-found")
