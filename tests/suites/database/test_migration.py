"""The migration's jobs, from a real Redis to real PostgreSQL. The tests run in order."""

import pytest

from rackwright.plan.platform.components import CENTRAL_NAMESPACE

from store_pods import eventually, store_pods, store_spec
from support import as_released

FILL = r"""cd volumes/vision/data
mkdir -p many deep/er/still empty
for n in $(seq 200); do echo $n >many/$n; done
head -c 5M /dev/urandom >large && truncate -s 70M large && echo end >>large
echo odd >$'a "name"\n\xff%41' && echo x >Counters && mkdir Sustained DelFiles
ln large deep/link && ln -s ../large deep/symlink && mkfifo fifo
chown 1234:99 many/1 && chmod 4750 many/1 && touch -d '2001-02-03 04:05:06.123456789' many/2
chown 4294967294:4294967294 many/3 && truncate -s 1 many/100
mkdir -p gone/inside && ln large gone/link && rm -r gone && chmod 700 ../../..
touch -d 2500-01-01 ../../../future
juicefs clone -p deep cloned >/dev/null 2>&1
echo trashed >trashed && rm trashed
head -c 1M /dev/urandom >newest && juicefs rmr --skip-trash newest >/dev/null 2>&1"""
LOOK = """find volumes .trash -mindepth 1 -printf '%p %y %m %U %G %i %T@ %l\\0' | sort -z | sha256sum
find volumes .trash -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum
stat -c %h volumes/vision/data/large; stat -f -c %c volumes/vision/data"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with store_pods(tmp_path_factory.mktemp("store")) as running:
        running.project.spec_path.write_text(store_spec())
        as_released(running.project.spec_path)
        running.declare()
        spec = running.template("metadata")
        running.redis = running.kubelet.pod("redis", CENTRAL_NAMESPACE, spec)
        running.redis.start(spec["containers"][0])
        # In place of the Service's selector, since the API server does not know this pod.
        running.kubelet.api(
            "apis/discovery.k8s.io/v1/namespaces/rackwright-central/endpointslices",
            "POST",
            {
                "metadata": {
                    "name": "redis",
                    "labels": {"kubernetes.io/service-name": "central-metadata"},
                },
                "addressType": "IPv4",
                "endpoints": [{"addresses": [running.redis.ip]}],
                "ports": [{"name": "", "port": 6379}],
            },
        )
        running.job("prepare")
        running.client(FILL)
        running.expected, running.old_url = running.client(LOOK), running.url
        running.old_backup = running.job("backup").split()[-1]
        running.declare(stage="migrating")
        running.new_url, running.url = running.url, running.old_url
        yield running


def state(store):
    return store.job("state").split()[-1]


def redis(store, *words):
    script = f"REDISCLI_AUTH=$META_PASSWORD redis-cli -h {store.redis.ip} -n 1 {' '.join(words)}"
    return store.client(script, mount=False).strip()


def test_a_client_that_still_has_the_store_is_named_and_nothing_is_copied(store):
    assert state(store) == "pending"
    client = store.start_client(
        "touch /work/mounted; until [[ -e /work/enough ]]; do sleep 0.2; done"
    )
    assert eventually((client.volumes["work"] / "mounted").exists)
    said = store.job("migration", works=False, env={"QUIET_SECONDS": "2"})
    assert "These still have the store mounted: " in said
    (client.volumes["work"] / "enough").touch()
    assert client.process.wait() == 0


def test_a_copy_that_differs_is_not_used(store):
    def damage(step, _):
        if step == "copy":
            assert store.sql("DELETE FROM jfs_chunk WHERE id = 7", "staging") == ["DELETE", "1"]

    assert "does not give back what Redis holds" in store.job(
        "migration", works=False, after=damage
    )
    assert store.job("undoing").split()[-1] == "pending"


def test_a_write_during_the_copy_is_not_lost(store):
    def write(step, _):
        if step == "compare":
            store.client("echo late >late")

    assert "Redis was written to" in store.job("migration", works=False, after=write)
    assert store.client(f"cat late; {LOOK}") == f"late\n{store.expected}"


def test_a_run_that_ends_just_before_the_switch_is_taken_up_again(store):
    def interrupt(step, _):
        if step == "seal":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.job("migration", after=interrupt)
    assert "Run the migration again" in store.job("undoing", works=False)
    assert state(store) == "pending"
    assert store.client("cat late") == "late\n"


def test_every_file_comes_over_whole_and_no_number_is_given_out_twice(store):
    assert int(store.job("migration").split()[-1]) > 200
    assert state(store) == "copied"
    counter = "SELECT value FROM jfs_counter WHERE name = '{}'"
    for old, new in (("nextchunk", "nextChunk"), ("nextinode", "nextInode")):
        assert int(*store.sql(counter.format(new), "juicefs")) > int(redis(store, "get", old))
    store.url = store.new_url
    assert store.client(f"cat late; echo new >new; {LOOK}") == f"late\n{store.expected}"
    assert store.client("date -ur future +%Y") == "2255\n"
    assert "is left as it is" in store.job("migration", works=False)


def test_redis_keeps_its_copy_and_no_client_can_mount_it_even_after_a_restart(store):
    keys = redis(store, "dbsize")
    store.redis.stop()
    store.redis.start(store.redis.spec["containers"][0])
    assert eventually(lambda: store.redis.log.read_text().count("Ready to accept") == 2)
    assert redis(store, "dbsize") == keys
    said = store.client(f"juicefs status {store.old_url}", mount=False, works=False)
    assert "not formatted" in said


def test_a_backup_of_redis_restores_into_postgres(store):
    store.declare(stage="postgres")
    store.job("prepare")
    assert store.client("cat new") == "new\n"
    store.sql("ALTER DATABASE juicefs ALLOW_CONNECTIONS false")
    store.sql(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'juicefs'"
    )
    assert store.sql("ALTER DATABASE juicefs RENAME TO before_restore") == ["ALTER", "DATABASE"]
    said = store.job("restore", env={"BACKUP": store.old_backup, "EMPTY_SECONDS": "0"})
    assert said.split()[-1] == store.old_backup
    assert store.client(f"test ! -e late; {LOOK}") == store.expected
