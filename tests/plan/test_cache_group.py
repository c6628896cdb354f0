"""A cache group of the community edition, in the plan."""

import json
import runpy

import pytest

from rackwright.core import assets
from rackwright.plan.nodes.state import as_data, pool_states
from rackwright.plan.storage.warming import warmings
from rackwright.render.inventory import state_variables
from rackwright.render.roles import Inputs, roles_for

from stores import BUCKET, adopted, declare_stores, user
from support import fleet, gpus, plan_of, refusal

SERVICE = assets.locate("roles", "cache_group", "files", "rackwright_cache_group.py")
GROUP = {"lines": "100G", "cache_group": "gpu"}


def spec(nodes=4, url=BUCKET["url"], central=GROUP, **sections):
    own = user(nodes, central=central, **sections)
    return fleet(own, central={"cluster": "a", "store": {"objects": {"url": url}}})


def states(*args, **more):
    return pool_states(plan_of(spec(*args, **more)).clusters["a"])


def test_members_give_what_their_own_caches_give_up_and_other_workers_only_read():
    pools = {"other": gpus(2, cache={})}
    alone, grouped = states(central={"lines": "100G"}, pools=pools), states(pools=pools)
    whole = alone["gpu"].storage.file_systems[0].cache_size
    own = grouped["gpu"].storage.file_systems[0].cache_size
    assert own + grouped["gpu"].cache_group.share.size == pytest.approx(whole, abs=2)
    assert grouped["other"].cache_group.share is None
    assert grouped["other"].storage.file_systems == alone["other"].storage.file_systems
    assert {pool for pool, s in grouped.items() if "cache_group" in roles_for(s)} == {
        "gpu",
        "other",
    }
    assert not any(s.cache_group or (s.storage and s.storage.cache_groups) for s in alone.values())


def test_a_dataset_is_warmed_once():
    (warming,) = warmings(plan_of(spec(256)).clusters["a"])
    assert (warming.copies, warming.seconds) == (1, 2e12 / 6.25e9)


@pytest.mark.parametrize(
    ("url", "bucket", "port"),
    [
        ("https://s3.example.com/fleet", "http://s3.example.com/fleet", 443),
        ("https://s3.example.com:443/fleet", "http://s3.example.com/fleet", 443),
        ("https://s3.example.com:9000/a.b", "http://s3.example.com:9000/a.b", 9000),
        ("http://10.9.0.1/fleet", "http://10.9.0.1/fleet", 80),
    ],
)
def test_the_client_signs_for_the_host_that_the_bucket_expects(url, bucket, port):
    state = states(url=url)["gpu"]
    assert state.storage.cache_groups["central"].bucket == bucket
    assert (state.cache_group.origin.scheme, state.cache_group.origin.port) == (
        url.split(":")[0],
        port,
    )


def test_what_cannot_work_is_refused():
    assert "cannot verify a certificate for the address" in refusal(
        spec(url="https://10.9.0.1/abc")
    )
    assert "cannot share a bucket at localhost" in refusal(spec(url="http://localhost:9000/abc"))
    cloud = adopted() | {"central": GROUP}
    text = fleet(user(), cloud, central={"cluster": "a", "store": {"objects": BUCKET}})
    assert "on nodes that Rackwright does not build" in refusal(text)


def test_a_node_of_a_large_group_is_told_every_member_in_few_bytes():
    cluster = plan_of(spec(1250)).clusters["a"]
    group = pool_states(cluster)["gpu"].cache_group
    listed = list(runpy.run_path(str(SERVICE))["addresses_in"](group.members))
    assert sorted(listed) == sorted(node.ip for node in cluster.nodes if node.pool == "gpu")
    assert len(json.dumps(as_data(group))) < 5000


def test_a_new_member_gives_the_clients_role_no_work(tmp_path):
    before = plan_of(spec(4))
    plans = before, plan_of(spec(5), before)
    variables = [state_variables(pool_states(plan.clusters["a"])["gpu"]) for plan in plans]
    for role, digests in (("storage_clients", 1), ("cache_group", 2)):
        assert len({Inputs(tmp_path).of(role, own) for own in variables}) == digests


def test_it_adds_nothing_to_the_stacks(tmp_path_factory):
    def objects(central):
        stacks = declare_stores(tmp_path_factory.mktemp("fleet"), spec(central=central))
        return {
            (n, o["kind"], o["metadata"]["name"]) for n, s in stacks.items() for o in s.objects()
        }

    assert objects(GROUP) == objects({"lines": "100G"})
