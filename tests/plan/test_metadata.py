"""Which database a store has, where its members are, and what may change that."""

import json

import pytest

from rackwright.core.errors import StepFailedError
from rackwright.operations.storage.migration import at_stage
from rackwright.plan.storage.clients import storage_clients
from rackwright.plan.storage.file_systems import file_system
from rackwright.plan.storage.metadata import POSTGRES, stage
from rackwright.project.lockfile import write_lock
from rackwright.runners.deployed_places import require_deployed_places

from lab_support import health_spec, metadata_spec, storage_spec
from stores import BUCKET, DATABASE, user
from support import CONTROL, as_released, fleet, gpus, plan_of, refusal

CPUS = {"server": "cpu-80", "count": 2}


def stored(*others, controls=3, pools=(), platform=(), host="a", **store):
    pools = {"control": CONTROL | {"count": controls}} | dict(pools)
    hosting = user(pools=pools, platform=dict(platform))
    return fleet(hosting, *others, central={"cluster": host, "store": {"objects": BUCKET} | store})


def nodes(plan):
    return plan.home_of("central").lock.data[POSTGRES].nodes


def moves(plan):
    return [move.instruction for move in plan.moves if "metadata" in move.instruction]


def findings(rackwright, expect=0):
    found = json.loads(rackwright("check", "fleet.yaml", "--json", expect=expect).out)["findings"]
    return {finding["rule"] for finding in found if finding["rule"].startswith("metadata")}


@pytest.mark.parametrize(
    "edit",
    [
        {"pools": {"cpu": CPUS}},
        {"pools": {"cpu": CPUS | {"count": 5}}},
        {"pools": {"gpu": gpus(8, cache={})}},
        {"platform": {"pool": "control"}},
        {"metadata_memory": "32GB", "metadata_size": "1TB"},
    ],
)
def test_a_harmless_edit_leaves_the_members_on_their_nodes(edit):
    before = plan_of(stored())
    after = plan_of(stored(**edit), before)
    assert nodes(after) == nodes(before) == ("a-control-001", "a-control-002", "a-control-003")
    assert not moves(after)


@pytest.mark.parametrize(
    "edit",
    [
        {"platform": {"storage_class": "block"}},
        {"platform": {"pool": "gpu"}},
        {"controls": 1},
        {"metadata": DATABASE},
    ],
)
def test_an_edit_that_gives_the_metadata_an_empty_place_is_a_move(edit):
    assert moves(plan_of(stored(**edit), plan_of(stored())))


@pytest.mark.parametrize(
    ("url", "moved"),
    [
        (None, True),
        (DATABASE.replace("/jfs?", "/other?"), True),
        (DATABASE.replace("db.", "db2."), True),
        (DATABASE + "&search_path=other", True),
        (DATABASE.replace("jfs@", "other@") + "&max_idle_conns=4", False),
    ],
)
def test_leaving_the_sites_database_is_a_move(url, moved):
    before = plan_of(stored(metadata=DATABASE))
    after = plan_of(stored(**{"metadata": url} if url else {}), before)
    assert bool(moves(after)) == moved
    assert after.is_locked != moved


def test_a_store_that_leaves_the_spec_and_returns_keeps_its_database(spec):
    project = as_released(spec(stored()))
    project.lock()
    without = user(pools={"control": CONTROL | {"count": 3}}, workload={})
    spec(fleet(without, central={"cluster": "a"}))
    project.lock()
    spec(stored())
    assert stage(project.lock().clusters["a"]) == "redis"


def test_a_store_of_the_release_stays_on_redis_and_is_told_to_migrate(spec, rackwright):
    small = {"controls": 1, "platform": {"pool": "control"}, "files": "100M"}
    project = as_released(spec(stored(user(), **small)))
    for plan in (project.locked_plan(), project.lock(), project.lock()):
        assert POSTGRES not in plan.clusters["a"].lock.data
        for cluster in plan.clusters.values():
            assert file_system(cluster, "central").metadata.endswith(".12:6379/1")
            (mount,) = storage_clients(cluster, "gpu").file_systems
            assert "PGSSLROOTCERT" not in mount.variables  # which would restart every client
    assert findings(rackwright) == {"metadata-not-migrated", "metadata-memory"}


@pytest.mark.parametrize("host", ["a", "b"])
def test_a_new_host_does_not_turn_redis_into_an_empty_postgres(spec, host):
    project = as_released(spec(stored(user(), host=host)))
    project.lock()
    spec(stored(user(), host="ab".replace(host, "")))
    assert moves(project.plan())
    assert stage(project.plan().clusters["a"]) == "redis"


@pytest.mark.parametrize("platform", [{}, {"storage_class": "block"}])
def test_the_lock_goes_through_each_stage_and_back_with_no_move(spec, platform):
    project = as_released(spec(stored(platform=platform)))
    first = project.lock().lock
    for wanted in ("migrating", "redis", "migrating", "postgres"):
        write_lock(project.lock_path, at_stage(project, project.locked_plan(), wanted).lock)
        host = project.locked_plan().clusters["a"]
        assert stage(host) == wanted
        assert (project.lock().lock == first) == (wanted == "redis")
        assert ("verify-full" in file_system(host, "central").metadata) == (wanted != "redis")


@pytest.mark.parametrize(
    ("locked", "words", "said"),
    [
        (False, [], "has to take the fleet over first"),
        (True, ["--drain"], "has 1 node, and needs 3"),
        (True, ["--abort"], "No migration is under way"),
    ],
)
def test_a_migration_that_cannot_work_changes_nothing(spec, rackwright, locked, words, said):
    project = as_released(spec(stored(controls=1, platform={"pool": "control"})))
    if locked:
        project.lock()
    before = project.lock_path.read_text()
    assert said in rackwright("storage", "migrate", "fleet.yaml", *words, expect=1).err
    assert project.lock_path.read_text() == before


@pytest.mark.parametrize(
    ("url", "rules"),
    [
        ("redis://db/1", {"metadata-redis", "metadata-tls"}),
        ("rediss://db/1", {"metadata-redis"}),
        ("postgres://jfs@db/jfs", {"metadata-tls"}),
        ("postgres://jfs@db/jfs?sslmode=verify-ca", {"metadata-tls"}),
        ("postgres://jfs@db/jfs?sslmode=verify-full&sslmode=disable", {"metadata-tls"}),
        (DATABASE, set()),
    ],
)
def test_a_database_of_the_sites_has_to_be_a_verified_postgres(spec, rackwright, url, rules):
    spec(stored(metadata=url))
    assert findings(rackwright, expect=1 if rules else 0) == rules


def test_a_lock_made_anew_does_not_put_an_empty_postgres_in_place_of_a_deployed_redis():
    def update(*services):
        kind = "kubernetes:core/v1:Service"
        prefix = (
            f"urn:pulumi:central::rackwright::rackwright:index:Central${kind}::rackwright-central"
        )
        deployed = [{"urn": f"{prefix}/{name}", "type": kind} for name in services]
        require_deployed_places({"resources": deployed}, lambda: plan_of(stored()).clusters["a"])

    update("central-metadata", "central-database")  # the last step of a migration
    with pytest.raises(StepFailedError, match="is in Redis, which the lock does not know of"):
        update("central-metadata")


def test_an_authority_for_no_database_is_refused():
    assert "this is for a database of the site's" in refusal(stored(metadata_ca="ca.pem"))


@pytest.mark.parametrize("text", [health_spec, metadata_spec, storage_spec])
def test_the_labs_specs_pass_check(spec, rackwright, text):
    spec(text())
    assert findings(rackwright) == set()
