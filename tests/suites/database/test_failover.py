"""The central store's database under real Patroni, with real JuiceFS clients. They run in order."""

import itertools
import shutil
import time
from contextlib import contextmanager

import pytest

from rackwright.operations.storage.database import forget_lost_database

from store_pods import eventually, store_pods, store_spec

WRITE = """mkdir -p {folder}
for ((n = 1; ; n++)); do
    [[ ! -e /work/enough ]] || break
    if yes "{folder} $n" | head -c 20000 | dd of={folder}/$n conv=fsync status=none 2>/dev/null; then
        echo "{folder} $n $EPOCHREALTIME" >>/work/acknowledged
    else
        echo $n >>/work/failed
    fi
    sleep 0.1
done"""
CHECK = """while read -r folder n _; do
    cmp <(yes "$folder $n" | head -c 20000) $folder/$n
done <<<'{lines}'"""
DIGEST = "find . -path ./.trash -prune -o -path './*/*' -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with store_pods(tmp_path_factory.mktemp("store")) as running:
        running.declare()
        running.job("prepare")
        running.await_replicas()
        yield running


def lines(writer, name):
    path = writer.volumes["work"] / name
    return path.read_text().splitlines() if path.exists() else []


def acknowledged(writer):
    return lines(writer, "acknowledged")


@contextmanager
def clients_writing(store, name, record_property):
    """Two clients write throughout. Afterwards a third reads every file that they were told was safe."""
    store.await_replicas()
    writers = [store.start_client(WRITE.format(folder=f"{name}-{n}")) for n in (1, 2)]

    def all_write():
        counts = [len(acknowledged(writer)) for writer in writers]
        return eventually(
            lambda: all(
                len(acknowledged(w)) > n + 10 for w, n in zip(writers, counts, strict=True)
            ),
        )

    assert all_write(), writers[0].log.read_text()
    old = store.primary
    yield old, writers
    assert eventually(lambda: store.primary not in (None, old)), store.logs()
    assert all_write(), store.logs()
    for writer in writers:
        (writer.volumes["work"] / "enough").touch()
    assert [writer.process.wait() for writer in writers] == [0, 0]
    times = [[float(line.split()[2]) for line in acknowledged(w)] for w in writers]
    pause = max(b - a for own in times for a, b in itertools.pairwise(own))
    record_property("seconds without a write", round(pause, 1))
    record_property("files acknowledged", sum(map(len, times)))
    failed = [lines(writer, "failed") for writer in writers]
    record_property("writes that failed", sum(map(len, failed)))
    assert pause < 60
    assert max(map(len, failed)) <= 12, "calls may fail for a second, and later ones have to wait"
    store.client(CHECK.format(lines="\n".join(line for w in writers for line in acknowledged(w))))
    old.held = False


def empty(member):
    for path in member.volumes["data"].iterdir():
        shutil.rmtree(path)


def test_a_client_needs_tls_the_fleets_authority_and_the_password(store):
    status = 'juicefs status "$METADATA"'
    assert '"Name": "central"' in store.client(status, mount=False)
    for script, said in (
        ('juicefs status "${METADATA/verify-full/disable}"', "no pg_hba.conf entry"),
        (f"PGSSLROOTCERT= SSL_CERT_DIR=/nowhere {status}", "unknown authority"),
        (f"META_PASSWORD=other {status}", "password authentication failed"),
        ('juicefs status "${METADATA/juicefs@/postgres@}"', "requires a valid client certificate"),
    ):
        assert said in store.client(script, mount=False, works=False)
    assert store.sql("SELECT rolsuper FROM pg_roles WHERE rolname = 'juicefs'") == ["f"]


def test_a_database_of_the_sites_may_hold_a_second_file_system_under_a_prefix(store):
    second = '"$METADATA&table_prefix=second"'
    store.client(
        f"juicefs format --bucket=/work {second} second && juicefs status {second}", mount=False
    )
    assert '"Name": "central"' in store.client('juicefs status "$METADATA"', mount=False)


def test_no_acknowledged_file_is_lost_when_the_primary_is_killed(store, record_property):
    with clients_writing(store, "killed", record_property) as (primary, _):
        primary.held = True
        primary.stop()


def test_no_acknowledged_file_is_lost_with_the_primarys_disk(store, record_property):
    """It comes back at once, empty, and with its lease still running."""
    with clients_writing(store, "disk", record_property) as (primary, _), store.kubelet.lock:
        primary.stop()
        empty(primary)
    store.await_replicas()


def test_a_replica_that_is_killed_while_it_is_filled_starts_afresh(store):
    store.await_replicas()
    replica = next(member for member in store.members.values() if member is not store.primary)
    data = replica.volumes["data"] / "postgres"
    with store.kubelet.lock:
        replica.stop()
        (data / "global/pg_control").rename(data / "backup_label")
    assert eventually(lambda: "discarding an unfinished copy" in replica.log.read_text())
    assert eventually((data / "global/pg_control").exists), store.logs()
    store.await_replicas()


def test_a_write_is_not_acknowledged_until_a_replica_has_it(store):
    store.await_replicas()
    writer = store.start_client(WRITE.format(folder="alone"))
    assert eventually(lambda: acknowledged(writer))
    replicas = [member for member in store.members.values() if member is not store.primary]
    for replica in replicas:
        replica.held = True
        replica.stop()
    time.sleep(1)
    before = acknowledged(writer)
    time.sleep(12)  # Patroni has looked several times by then
    assert acknowledged(writer) == before
    for replica in replicas:
        replica.held = False
    assert eventually(lambda: acknowledged(writer) != before)
    (writer.volumes["work"] / "enough").touch()
    assert writer.process.wait() == 0


def test_an_empty_member_makes_no_database_though_kubernetes_has_forgotten_the_full_one(store):
    store.await_replicas()
    expected, identity = store.client(DIGEST), "SELECT system_identifier FROM pg_control_system()"
    before, (first, *others) = store.sql(identity), sorted(store.members.values(), key=position)
    with store.kubelet.lock:
        for member in store.members.values():
            member.held = True
            member.stop()
        empty(first)
        store.kubectl("delete", "endpoints", "--all")
        store.kubectl("annotate", "pods", "--all", "status-")
    first.held = False
    assert eventually(lambda: "waiting to hear that" in first.log.read_text()), store.logs()
    assert not list(first.volumes["data"].glob("*/PG_VERSION"))
    for member in others:
        member.held = False
    store.await_replicas()
    assert (store.sql(identity), store.client(DIGEST)) == (before, expected)


def position(member):
    """The first member's name has no index."""
    return len(member.name), member.name


def test_new_settings_restart_the_members_in_turn_and_the_primary_last(store):
    store.await_replicas()
    primary, store.kubelet.started = store.primary.name, []
    store.declare(store_spec(metadata_memory="480MB"))
    store.job("database-roll")
    store.await_replicas()
    assert sorted(store.kubelet.started) == sorted(store.members)
    assert store.kubelet.started[-1] == primary
    assert store.sql("SHOW max_connections") == ["120"]


def test_with_every_disk_lost_nothing_is_served_until_a_backup_is_restored(store):
    expected = store.client(DIGEST)
    name = store.job("backup").split()[-1]
    store.client("mkdir later && echo later >later/file")
    forget_lost_database(store.api, pytest.fail)
    assert "holds a file system, and is left as it is" in store.job("restore", works=False)

    listed = store.kubectl("get", "configmap/central-database", "-ojsonpath={.data.members}")
    with store.kubelet.lock:
        first, *others = (store.members[name] for name in listed.split())
        for member in others:
            member.stop()
            empty(member)
        (first.volumes["data"] / "postgres").rename(store.kubelet.folder / "lost")  # Patroni lives
    assert eventually(lambda: store.roles() == ["uninitialized"] * 3), store.logs()
    assert not eventually(lambda: list(store.kubelet.disk("").glob("*/*/PG_VERSION")), 25)
    forget_lost_database(store.api, print)
    assert "rackwright storage restore" in store.job("prepare", works=False)

    def still_empty(step, _):
        if step == "restore":
            assert "not formatted" in store.client(
                'juicefs status "$METADATA"', mount=False, works=False
            )

    assert store.job("restore", after=still_empty).split()[-1] == name
    assert store.client(DIGEST) == expected
    store.await_replicas()
    noted = (
        "endpoints",
        "central-database-config",
        "-ojsonpath={.metadata.annotations.initialize}",
    )
    assert store.sql("SELECT system_identifier FROM pg_control_system()") == [
        store.kubectl("get", *noted)
    ]


def test_no_log_has_the_password(store):
    logs = list(store.kubelet.folder.glob("pods/**/log"))
    assert len(logs) > 10
    assert not [path for path in logs if "hidden" in path.read_text(errors="replace")]
