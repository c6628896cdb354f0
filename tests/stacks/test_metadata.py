"""What the stacks declare for the central store's database, at each stage of a migration."""

import json

import pytest

from rackwright.operations.storage.migration import at_stage
from rackwright.project.lockfile import write_lock

from stack_support import revealed
from stores import BUCKET, adopted, declare_stores, user
from support import CONTROL, as_released, fleet

CENTRAL = {"cluster": "a", "store": {"objects": BUCKET}}
THREE = {"control": CONTROL | {"count": 3}}
TEXT = fleet(user(pools=THREE), adopted(), central=CENTRAL)


def names(stack, kind):
    return {name.removeprefix("rackwright-central/") for name in stack.of_kind(kind)}


def disks(stack):
    """Each member's node and folder, by way of its claim and its volume."""
    for member in stack.of_kind("StatefulSet").values():
        volumes = member["spec"]["template"]["spec"]["volumes"]
        (claim,) = (v["persistentVolumeClaim"]["claimName"] for v in volumes if v["name"] == "data")
        name = stack["PersistentVolumeClaim", f"rackwright-central/{claim}"]["spec"]["volumeName"]
        volume = stack["PersistentVolume", name]["spec"]
        (term,) = volume["nodeAffinity"]["required"]["nodeSelectorTerms"]
        yield claim, *term["matchExpressions"][0]["values"], volume["local"]["path"]


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    folder, declared = tmp_path_factory.mktemp("stages"), {}
    (folder / "fleet.yaml").write_text(TEXT)
    project = as_released(folder / "fleet.yaml")
    for stage in ("redis", "migrating", "postgres"):
        write_lock(project.lock_path, at_stage(project, project.lock(), stage).lock)
        declared[stage] = declare_stores(folder, TEXT)
    return declared


def test_each_member_has_a_disk_on_its_own_node_and_keeps_it_when_a_pool_is_added(tmp_path):
    before = sorted(disks(declare_stores(tmp_path, TEXT)["central"]))
    assert len({node for _, node, _ in before}) == 3
    more = user(pools=THREE | {"cpu": {"server": "cpu-80", "count": 3}})
    after = declare_stores(tmp_path, fleet(more, adopted(), central=CENTRAL))["central"]
    assert sorted(disks(after)) == before


def test_members_on_a_class_keep_apart_and_are_not_held_to_a_pool_that_is_too_small(tmp_path):
    pools = THREE | {"cpu": {"server": "cpu-80", "count": 2}}
    host = user(pools=pools, platform={"storage_class": "block"})
    members = declare_stores(tmp_path, fleet(host, central=CENTRAL))["central"].of_kind(
        "StatefulSet"
    )
    assert len(members) == 3
    for member in members.values():
        affinity = member["spec"]["template"]["spec"]["affinity"]
        assert "kubernetes.io/hostname" in json.dumps(affinity["podAntiAffinity"])
        assert [
            pool in json.dumps(affinity["nodeAffinity"]) for pool in ('"control"', '"cpu"', '"gpu"')
        ] == [True, True, False]


def test_a_plain_update_of_the_releases_store_keeps_redis_and_adds_no_database(stages):
    central = stages["redis"]["central"]
    pod = central["Deployment", "rackwright-central/central-metadata"]["spec"]["template"]["spec"]
    assert pod["nodeSelector"] == {"kubernetes.io/hostname": "a-control-001"}
    assert pod["volumes"][1]["hostPath"]["path"] == "/var/lib/rackwright/central-metadata"
    for stack in stages["redis"].values():
        assert "postgres" not in json.dumps(revealed(list(stack.resources.values())))


def test_during_a_migration_nothing_else_formats_or_fills_the_new_database(stages):
    central, key = stages["migrating"]["central"], "rackwright-central/central-metadata"
    assert central["Deployment", key] == stages["redis"]["central"]["Deployment", key]
    assert names(central, "Job") == {"central-database-roll"}
    assert names(central, "CronJob") == {"central-state", "central-migration", "central-undoing"}
    assert all(job["spec"]["suspend"] for job in central.of_kind("CronJob").values())


def test_after_it_redis_stops_and_the_members_stay_as_they_are(stages):
    central = stages["postgres"]["central"]
    assert "central-metadata" not in names(central, "Deployment")
    assert central.of_kind("StatefulSet") == stages["migrating"]["central"].of_kind("StatefulSet")
    assert names(central, "CronJob") == {"central-backup", "central-restore"}


def test_the_drivers_pods_and_its_mounts_have_the_authority_where_they_look_for_it(stages):
    stack = stages["postgres"]["b"]
    login = stack["Secret", "rackwright-system/central-csi"]["stringData"]
    assert "sslmode=verify-full" in login["metaurl"]
    folder, _, file = json.loads(login["envs"])["PGSSLROOTCERT"].rpartition("/")
    (secret,) = (name for name, at in json.loads(login["configs"]).items() if at == folder)
    server = stages["postgres"]["central"]["Secret", "rackwright-central/central-database"]
    trusted = stack["Secret", f"juicefs-system/{secret}"]["stringData"]
    assert trusted == {file: server["stringData"]["ca.crt"]}
    for part in ("node", "controller"):
        values = stack["Release", "juicefs-csi"]["values"][part]
        assert values["extraVolumeMounts"] == [{"name": secret, "mountPath": folder}]
        assert values["extraVolumes"][0]["secret"] == {"secretName": secret}
