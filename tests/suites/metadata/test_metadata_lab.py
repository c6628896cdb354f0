"""The central store's database on three lab nodes, losing its primary under writing clients."""

import itertools
import json
from contextlib import contextmanager

import pytest
import yaml

from rackwright.lab.images import build_all
from rackwright.lab.images.recipes import KUBERNETES
from rackwright.runners.tools.pulumi import ensure_engine

from health_lab import KEYS, SECRETS
from lab_support import SPEC, eventually, metadata_spec
from object_store import ObjectStore

WORKERS = ("lab-work-001", "lab-work-002", "lab-work-003")
WORK, DISK = (
    "/storage/central/volumes/research/work",
    "/var/lib/rackwright/volumes/central-database",
)
WRITE = """for ((n = 1; ; n++)); do
    if yes "$1 $n" | head -c 20000 | dd of=%s/$1-$n conv=fsync status=none 2>/dev/null; then
        echo "$1 $n $EPOCHREALTIME" >>/run/$1
    fi
    sleep 0.2
done""".replace("%s", WORK)
CHECK = """while read -r name n _; do
    [ "$(yes "$name $n" | head -c 20000 | cksum)" = "$(cksum <%s/$name-$n)" ] || echo "$name-$n"
done""".replace("%s", WORK)


@pytest.fixture(scope="module")
def lab(workspaces, tmp_path_factory):
    ensure_engine(print)
    build_all(print, KUBERNETES, store=True)
    workspace = workspaces(metadata_spec())
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SECRETS.items():
            patch.setenv(name, value)
        workspace.run("lab", "up", SPEC)
        keys = [SECRETS[key] for key in KEYS[1:3]]
        objects = ObjectStore(tmp_path_factory.mktemp("s3") / "s3", "fleet", 9000, keys)
        try:
            assert workspace.up("--mitogen")["verify"]["figures"]["faults"] == []
            yield workspace
        finally:
            objects.stop()


def central(lab, *words):
    return lab.inside("kubectl", "-nrackwright-central", *words).stdout


def members(lab):
    pods = json.loads(central(lab, "get", "pods", "-lcluster-name=central-database", "-ojson"))
    return {pod["metadata"]["name"]: pod for pod in pods["items"]}


def noted(lab, name, key):
    return central(lab, "get", "endpoints", name, f"-ojsonpath={{.metadata.annotations.{key}}}")


def primary(lab):
    return noted(lab, "central-database", "leader")


def await_replicas(lab):
    """Each member is the primary or is streaming, and Patroni knows which one is synchronous."""

    def replicated():
        states = [
            (condition["type"], condition["status"])
            for pod in members(lab).values()
            for condition in pod["status"].get("conditions", ())
        ]
        standby = noted(lab, "central-database-sync", "sync_standby")
        return states.count(("Ready", "True")) == 3 and standby not in ("", primary(lab))

    assert eventually(replicated, 240), central(lab, "logs", "-lcluster-name=central-database")


@contextmanager
def clients_writing(lab, name, record_property):
    """Yields the primary's pod and node. The other two nodes write throughout."""
    await_replicas(lab)
    old = primary(lab)
    node = members(lab)[old]["spec"]["nodeName"]
    writers = {worker: f"{name}-{worker}" for worker in WORKERS if worker != node}
    for worker, own in writers.items():
        start = f"cat >/run/write && systemd-run -q --unit={own} bash /run/write {own}"
        lab.on(worker, f"touch /run/{own} && {start}", WRITE)

    def acknowledged():
        return [lab.on(worker, f"cat /run/{own}").splitlines() for worker, own in writers.items()]

    def all_write():
        before = [len(lines) + 10 for lines in acknowledged()]
        return eventually(lambda: all(map(int.__lt__, before, map(len, acknowledged()))), 120)

    assert all_write()
    yield old, node
    assert all_write(), central(lab, "logs", "-lcluster-name=central-database", "--ignore-errors")
    for worker, own in writers.items():
        lab.on(worker, f"systemctl stop {own}")
    written = acknowledged()
    times = [[float(line.split()[2]) for line in lines] for lines in written]
    pause = max(b - a for own in times for a, b in itertools.pairwise(own))
    record_property("seconds without a write", round(pause, 1))
    record_property("files acknowledged", sum(map(len, written)))
    assert pause < 60
    for reader, lines in zip(reversed(writers), written, strict=True):  # past the writer's cache
        assert (
            lab.on(reader, CHECK, "\n".join([*lines, f"{name}-never 1 0", ""]))
            == f"{name}-never-1\n"
        )


def kill(lab, pod):
    """Every process of its container but the first, which then ends."""
    lab.inside("sh", "-c", f"kubectl -nrackwright-central exec {pod} -- sh -c 'kill -9 -1'; true")


def await_failover(lab, old):
    assert eventually(lambda: primary(lab) not in ("", old), 60), central(lab, "logs", old)


def restarts(lab, pod):
    return members(lab)[pod]["status"]["containerStatuses"][0]["restartCount"]


def test_the_members_are_on_three_nodes_and_every_client_uses_tls(lab):
    await_replicas(lab)
    assert sorted(pod["spec"]["nodeName"] for pod in members(lab).values()) == list(WORKERS)
    query = (
        "SELECT DISTINCT usename, ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) "
        "WHERE client_addr IS NOT NULL ORDER BY 1"
    )
    assert (
        central(lab, "exec", primary(lab), "--", "psql", "-Atc", query) == "juicefs|t\nstandby|t\n"
    )


def test_the_primary_is_killed(lab, record_property):
    with clients_writing(lab, "killed", record_property) as (pod, _):
        before = restarts(lab, pod)
        kill(lab, pod)
        assert eventually(lambda: restarts(lab, pod) > before)


def test_the_primarys_disk_is_lost(lab, record_property):
    with clients_writing(lab, "disk", record_property) as (pod, node):
        lab.on(node, f"mv {DISK}/postgres {DISK}/lost")
        kill(lab, pod)
        lab.on(node, f"rm -r {DISK}/lost")
        await_failover(lab, pod)
    await_replicas(lab)
    assert lab.on(node, f"cat {DISK}/postgres/PG_VERSION") == "15\n"


def test_the_primarys_node_loses_power(lab, record_property):
    with clients_writing(lab, "power", record_property) as (pod, node):
        lab.run("lab", "inject", "power-off", node)
        await_failover(lab, pod)
    lab.run("lab", "inject", "power-on", node)
    await_replicas(lab)
    lab.require_healthy()


def test_new_settings_restart_the_members_and_a_second_up_changes_nothing(lab):
    spec, before = yaml.safe_load(lab.spec.read_text()), members(lab)
    spec["central"]["store"]["metadata_memory"] = "480MB"
    lab.spec.write_text(yaml.safe_dump(spec, sort_keys=False))
    lab.up("--mitogen", "--skip=verify")
    await_replicas(lab)
    for name, pod in members(lab).items():
        assert pod["metadata"]["uid"] != before[name]["metadata"]["uid"]
        assert central(lab, "exec", name, "--", "psql", "-Atc", "SHOW max_connections") == "120\n"
    stages = lab.up("--mitogen")
    assert {name: stage["changes"] for name, stage in stages.items() if stage["changes"]} == {}
