"""The plan's decisions about quotas, image routes, pod rails and VIPs."""

import pytest
from netaddr import IPNetwork

from rackwright.plan.network.switch_state import switch_states
from rackwright.plan.nodes.state import node_state
from rackwright.plan.platform.components import vip, vip_route
from rackwright.plan.platform.images import cluster_caches
from rackwright.plan.platform.queues import Allowance, allowances, flavors

from support import CONTROL, ROCE, cluster, fleet, gpus, plan_of, planned, refusal

POOLS = {"control": CONTROL, "gpu": gpus(8)}
H100 = ("h100-sxm", "nvidia.com/gpu")


def quotas(pools=POOLS, **tenants):
    plan = planned(pools, tenants={name: {"quota": quota} for name, quota in tenants.items()})
    return allowances(plan)


def test_tenants_without_a_guarantee_share_what_is_left():
    found = quotas(a={"guaranteed": {"h100-sxm": 40}}, b={}, c={"gpus": 5}, d={"guaranteed": {}})
    assert {name: parts[H100] for name, parts in found.items()} == {
        "a": Allowance(40),
        "b": Allowance(12),
        "c": Allowance(5, borrow=0),
        "d": Allowance(0),
    }


def test_borrowing_stops_at_the_tenants_limit():
    found = quotas(
        a={"gpus": 24, "guaranteed": {"h100-sxm": 16}}, b={"borrow": False, "lend": False}
    )
    assert (found["a"][H100], found["b"][H100]) == (Allowance(16, 8), Allowance(48, 0, 0))


def test_a_flavor_is_placed_by_the_labels_that_all_its_nodes_have():
    plan = planned(POOLS | {"t4": gpus(2, "t4-4x"), "more": gpus(1), "cpu": gpus(1, "cpu-80")})
    found = {flavor.name: (flavor.topology, flavor.capacity) for flavor in flavors(plan)}
    assert found == {
        "pool-cpu": ("racks", {}),
        "h100-sxm": ("fabric", {"nvidia.com/gpu": 72}),
        "t4": ("racks", {"nvidia.com/gpu": 8}),
    }
    for flavor in flavors(plan):
        for node in (node for node in plan.nodes if node.pool in flavor.pools):
            assert flavor.labels.items() <= node_state(plan, node).kubernetes.labels.items()


def test_an_origin_keeps_its_port_when_the_list_changes():
    def ports(*origins):
        plan = planned(POOLS, platform={"images": {"origins": list(origins)}})
        return {cache.origin: cache.port for cache in cluster_caches(plan)}

    before = ports("docker.io", "a.example.com", "nvcr.io", "b.example.com")
    assert ports("b.example.com", "nvcr.io").items() <= before.items()
    assert len(set(ports(*(f"r{n}.example.com" for n in range(50))).values())) == 50


def test_a_sites_mirror_is_never_bypassed():
    mirrors = {"nvcr.io": "https://own.example.com", "quay.io": "https://own.example.com/quay"}
    clusters = (cluster(POOLS, software={"image_mirrors": mirrors}), cluster(POOLS))
    plan = plan_of(fleet(*clusters, central={"cluster": "b"})).clusters
    upstream = {cache.origin: cache.upstream for cache in cluster_caches(plan["a"])}
    assert upstream["nvcr.io"] == "https://own.example.com"
    assert upstream["docker.io"] == f"https://{vip(plan['b'], 'image-gateway')}:30000"
    assert "quay.io" not in node_state(plan["a"], plan["a"].nodes[-1]).runtime.pull_routes


def test_pods_addresses_on_a_rail_are_the_ones_that_its_leaf_routes_to_the_node():
    plan = planned(POOLS, ROCE)
    state = node_state(plan, plan.nodes[-1])
    routes = {(r.prefix, r.via) for switch in switch_states(plan) for r in switch.routes}
    assert len(state.runtime.pod_rails) == 8
    for own, rail in zip(state.rails, state.runtime.pod_rails, strict=True):
        assert (rail.range, own.address.partition("/")[0]) in routes
        assert rail.gateway in IPNetwork(own.address)
        assert any(IPNetwork(rail.range) in IPNetwork(prefix) for prefix in rail.peers)
    assert vip_route(plan) in routes
    assert vip(plan, "gateway") in IPNetwork(vip_route(plan)[0])


DEV = {"image": "a:1", "user": "u"}


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ({"platform": {"components": {"keue": "off"}}}, "did you mean 'kueue'?"),
        ({"platform": {"components": {"kueue": "of"}}}, "did you mean 'off'?"),
        ({"platform": {"components": {"gateway": {"version": "1"}}}}, "it has no chart"),
        ({"platform": {"pool": "gpus"}}, "did you mean 'gpu'?"),
        ({"platform": {"charts": "https://u:p@h/c"}}, "this is not a chart source"),
        ({"tenants": {"t": {"quota": {"guaranteed": {"h100": 1}}}}}, "did you mean 'h100-sxm'?"),
        ({"tenants": {"t": {"quota": {"gpus": 1, "guaranteed": {"t4": 2}}}}}, "the limit is 1"),
        (
            {"tenants": {"t": {"dev": {"d": DEV | {"gpus": 9}}}}},
            "tenants.t.dev.d.gpus: a pod can have 8",
        ),
        ({"tenants": {"t": {"dev": {"d": DEV | {"home": "h"}}}}}, "no volume 'h'"),
    ],
)
def test_a_mistake_is_refused_with_its_place(sections, said):
    message = refusal(fleet(cluster(POOLS, **sections)))
    assert said in message
    assert message.startswith("fleet.yaml:")


def test_the_queues_host_is_not_one_of_its_workers():
    assert "cannot take work" in refusal(
        fleet(cluster(POOLS), central={"cluster": "a", "queue": "a"})
    )
