"""The API's address is the cluster's for life."""

from netaddr import IPAddress, IPNetwork

from rackwright.plan.nodes.kubernetes import endpoint
from rackwright.plan.nodes.state import node_state

from support import CONTROL, cluster, fleet, gpus, plan_of, planned, refusal

EXISTING = {"management": {"existing": {"prefix": "192.0.2.0/24", "gateway": "192.0.2.1"}}}


def spec(controls, workers, fabrics, **kubernetes):
    pools = {"control": CONTROL | {"count": controls}, "gpu": gpus(workers)}
    return fleet(cluster(pools, None, fabrics=fabrics, software={"kubernetes": kubernetes}))


def test_it_is_free_in_the_control_nodes_subnet_and_survives_growth():
    for fabrics in ({}, EXISTING):
        small = plan_of(spec(1, 2, fabrics))
        plan = plan_of(spec(3, 100, fabrics), after=small).clusters["a"]
        vip = endpoint(plan).removesuffix(":6443")
        assert endpoint(plan) == endpoint(small.clusters["a"])
        assert IPAddress(vip) in IPNetwork(plan.control_nodes[0].address)
        assert vip not in {node.ip for node in plan.nodes}
        assert len(node_state(plan, plan.control_nodes[0]).kubernetes.vip.peers) == 2


def test_changing_it_is_a_move():
    before = plan_of(spec(1, 2, EXISTING, vip="192.0.2.200"))
    (move,) = plan_of(spec(1, 2, EXISTING, vip="192.0.2.201"), after=before).moves
    assert "API address from 192.0.2.200/24 to 192.0.2.201/24" in move.instruction
    assert "needs an existing network" in refusal(spec(1, 2, {}, vip="192.0.2.200"))


def test_a_load_balancer_takes_its_place():
    plan = planned(
        {"control": CONTROL}, None, software={"kubernetes": {"load_balancer": "k8s.example.com"}}
    )
    state = node_state(plan, plan.nodes[0]).kubernetes
    assert (state.endpoint, state.vip) == ("k8s.example.com:6443", None)


def test_a_sites_api_arguments_do_not_turn_encryption_off():
    own = {"cluster": {"apiServer": {"extraArgs": [{"name": "v", "value": "2"}]}}}
    plan = planned({"control": CONTROL}, None, software={"kubernetes": own})
    arguments = node_state(plan, plan.nodes[0]).kubernetes.init[1]["apiServer"]["extraArgs"]
    assert [argument["name"] for argument in arguments] == ["encryption-provider-config", "v"]
