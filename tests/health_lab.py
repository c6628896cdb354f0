"""The lab of tests/lab_specs/health.yaml: a spare, the queue, the central store and fencing."""

import json
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import yaml

from rackwright.lab.control import Lab
from rackwright.lab.images import build_all
from rackwright.lab.images.recipes import KUBERNETES
from rackwright.lab.layout import BMC_AUTHORITY
from rackwright.runners.tools.helm import find_helm
from rackwright.runners.tools.pulumi import ensure_engine

import chat
from lab_support import SPEC, eventually, health_spec
from object_store import ObjectStore

ONE, TWO, SPARE, CONTROL = "lab-gpu-001", "lab-gpu-002", "lab-gpu-003", "lab-control-001"
KEYS = (
    "CHAT_KEY",
    *(f"RACKWRIGHT_STORE_{part}" for part in ("ACCESS_KEY", "SECRET_KEY", "PASSWORD")),
)
SECRETS = {name: secrets.token_hex(12) for name in (*KEYS, "RACKWRIGHT_BMC_PASSWORD")}
URLS = {"FEISHU": "feishu", "WEBHOOK": "webhook", "TICKETS": "tickets", "TEAM": "slack"}
WRITE = (
    "log=/mnt/work/{}-$PET_NODE_RANK-$(date +%s%N); while :; do date +%s.%N >>$log; sleep 1; done"
)
"""Each pod of the named job notes, in a file of its own, the times at which it has written."""


def fencing_spec():
    """With the lab's BMCs."""
    spec = yaml.safe_load(health_spec())
    spec["clusters"]["lab"]["access"]["bmc"] = {"ca": BMC_AUTHORITY}
    return yaml.safe_dump(spec, sort_keys=False)


def fill_cache():
    """On a new machine this takes longer than a test lets a command run."""
    with ThreadPoolExecutor() as pool:
        engine = pool.submit(ensure_engine, print)
        build_all(print, KUBERNETES, charts=True, store=True)
        find_helm(print)
        engine.result()


@contextmanager
def running(workspace, served):
    """Blank machines, and beside them an S3 server and a receiver of notifications."""
    fill_cache()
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
                yield
            finally:
                objects.stop()
                process.kill()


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


def await_ranks(research, name, *nodes, seconds=240):
    def placed():
        running = [pod for pod in research.pods(name) if pod["status"]["phase"] == "Running"]
        return sorted(pod["spec"]["nodeName"] for pod in running) == sorted(nodes)

    assert eventually(placed, seconds), research.run(
        "kubectl", "get", "pods,jobs,workloads", "-owide"
    ).stdout


def writes(lab, name):
    """Return the times in each file of WRITE, the oldest file first. The spare is never cut off."""
    found = {}
    listing = f"cd /storage/central/volumes/research/work && grep -H . {name}-*; true"
    for line in lab.on(SPARE, listing).splitlines():
        file, _, time = line.partition(":")
        found.setdefault(file.rpartition("-")[2], []).append(float(time))
    return [found[start] for start in sorted(found)]


def require_one_writer_at_a_time(lab, name, cut_at):
    """The first two ranks wrote on after the cut, and had stopped before any other began.

    JobSet may start one rank again on its old node before Kueue has moved the gang. That rank
    must also have stopped before the last two began.
    """

    def both_write_again():
        found = writes(lab, name)
        return len(found) >= 4 and found[-2][-1] >= found[-1][0]

    assert eventually(both_write_again), writes(lab, name)
    one, two, *later = writes(lab, name)
    assert len(later) <= 3, later
    assert min(one[-1], two[-1]) > cut_at + 30
    assert max(one[-1], two[-1]) < later[0][0]
    assert all(times[-1] < later[-2][0] for times in later[:-2])


if __name__ == "__main__":
    fill_cache()
