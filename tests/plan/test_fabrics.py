"""Each option of a fabric, and designs that cannot be built."""

from collections import Counter
from ipaddress import ip_interface, ip_network

import pytest

from rackwright.plan.nodes.state import node_state

from support import (
    CONTROL,
    INFINIBAND,
    ROCE,
    cluster,
    count_switches,
    fleet,
    gpus,
    plan_of,
    planned,
    refusal,
)


def host_cables(plan, fabric="compute"):
    nodes = {node.name for node in plan.nodes}
    return [cable for cable in plan.networks[fabric].cables if cable.a.device in nodes]


@pytest.mark.parametrize(("nodes", "tiers"), [(8, 1), (9, 2), (256, 2), (257, 3)])
def test_tiers_are_chosen_by_size(nodes, tiers):
    assert len(planned(nodes).networks["compute"].tiers) == tiers


def test_top_of_rack_puts_a_node_on_one_leaf_in_its_own_rack():
    plan = planned(64, INFINIBAND | {"layout": "tor"})
    assert len({(c.a.device, c.b.device) for c in host_cables(plan)}) == 64
    assert all(
        plan.places[c.a.device].rack is plan.places[c.b.device].rack for c in host_cables(plan)
    )


def test_oversubscription_is_set_per_tier():
    plan = planned(1024, INFINIBAND | {"oversubscription": {"leaf": "3:1", "spine": "7:1"}})
    assert plan.networks["compute"].oversubscription == (3, 7)


def test_dual_plane_splits_each_nic_over_two_fabrics_that_never_meet():
    plan = planned({"gpu": gpus(128, "h800-8x")}, ROCE | {"planes": 2})
    plane = {switch.name: switch.plane for switch in plan.switches}
    assert Counter((c.plane, c.speed) for c in host_cables(plan)) == {
        (0, 200): 1024,
        (1, 200): 1024,
    }
    cables = plan.networks["compute"].cables
    assert all(plane.get(c.a.device, c.plane) == plane[c.b.device] == c.plane for c in cables)
    state = node_state(plan, plan.nodes[0])
    assert (
        len({rail.interface for rail in state.rails}) == len({r.table for r in state.rails}) == 16
    )
    assert state.nccl["NCCL_CROSS_NIC"] == "0"


@pytest.mark.parametrize(
    ("nos", "ports"),
    [
        ("cumulus", ["swp1s0", "swp1s1", "swp2s0"]),
        ("sonic", ["Ethernet0", "Ethernet4", "Ethernet8"]),
        ("eos", ["Ethernet1/1", "Ethernet1/5", "Ethernet2/1"]),
    ],
)
def test_breakout_ports_are_named_as_the_switch_names_them(nos, ports):
    arista = {"switch": "7060dx5-64s", "speed": "200G"} if nos == "eos" else {}
    cables = host_cables(planned(64, ROCE | {"nos": nos} | arista))
    assert [cable.b.port for cable in cables if cable.rail == 0][:3] == ports


def test_split_downlinks_with_whole_uplinks():
    network = planned(
        {"gpu": gpus(64, "dgx-a100")}, ROCE | {"switch": "7060dx5-64s", "uplink_speed": "400G"}
    ).networks["compute"]
    assert (network.leaf.down, network.leaf.up, network.oversubscription) == (64, 32, (1,))


def test_unlike_servers_share_a_fabric():
    plan = planned({"new": gpus(20), "old": gpus(12, "dgx-a100"), "four": gpus(10, "h100-4x")})
    speeds = Counter((cable.a.device.split("-")[1], cable.speed) for cable in host_cables(plan))
    assert speeds == {("new", 400): 160, ("old", 200): 96, ("four", 400): 40}
    assert count_switches(plan, "leaf") == 8 + 4


def test_addresses_summarise_by_leaf_and_by_rail():
    plan = planned({"gpu": gpus(200, grow_to=500), "control": CONTROL}, ROCE)
    network = plan.networks["compute"]
    groups = {switch.name: switch.group for switch in network.switches}
    for cable in host_cables(plan):
        series = network.series[f"rail{cable.rail}"]
        (rail,) = series.prefixes
        leaf = ip_network(series.cidr(groups[cable.b.device]))
        assert ip_interface(cable.a.address).network.subnet_of(leaf)
        assert leaf.subnet_of(ip_network(rail))
    pods = [rail.pods for node in plan.nodes for rail in node_state(plan, node).rails]
    assert len(set(pods)) == 1600
    assert {ip_network(prefix).prefixlen for prefix in pods} == {28}
    assert all(switch.asn >= 4_200_000_000 for switch in plan.switches)


def test_each_rail_has_its_own_table_and_a_path_to_the_others():
    plan = planned({"eight": gpus(20), "four": gpus(4, "h100-4x")}, ROCE)
    prefixes = [plan.ranges[f"compute.rail{rail}"][0] for rail in range(8)]
    for node in (plan.nodes[0], plan.nodes[-1]):
        state = node_state(plan, node)
        routes = [route for rail in state.rails for route in rail.routes]
        assert {r.table for r in routes if r.to == "0.0.0.0/0"} == {r.table for r in state.rails}
        assert sorted(route.to for route in routes if route.table == 254) == sorted(prefixes)
        assert state.sysctls["net.ipv4.conf.all.arp_ignore"] == "1"
        assert "NCCL_IB_GID_INDEX" not in state.nccl
        assert state.nccl["NCCL_IB_HCA"].startswith("=mlx5_0:1,")


def test_ipoib_is_on_the_nodes_and_not_on_the_cables():
    plan = planned(40)
    assert {cable.a.address for cable in plan.networks["compute"].cables} == {None}
    rails = [rail for node in plan.nodes for rail in node_state(plan, node).rails]
    assert len({rail.address for rail in rails}) == 320
    assert len({ip_interface(rail.address).network for rail in rails}) == 8


def test_management_bonds_to_a_pair_and_everything_has_an_out_of_band_port():
    plan = planned(
        {"gpu": gpus(60), "store": gpus(4, "storage-nvme")}, fabrics={"storage": INFINIBAND}
    )
    for node in plan.nodes:
        first, second = (c.b for c in host_cables(plan, "management") if c.a.device == node.name)
        assert first.port == second.port
        assert first.device != second.device
    managed = {c.a.device for c in plan.networks["oob"].cables}
    assert managed >= {n.name for n in plan.nodes} | {
        s.name for s in plan.switches if s.fabric != "oob"
    }
    assert len(host_cables(plan, "storage")) == 2 * 64
    assert len(plan.networks["management"].border_links) == 4


def test_a_site_gives_its_own_prefixes_and_exclusions():
    addressing = {"prefixes": ["172.16.0.0/16"], "exclude": ["172.16.0.0/24", "172.16.2.9"]}
    design = cluster({"gpu": gpus(40), "c": CONTROL}, ROCE | {"prefixes": "100.64.0.0/16"})
    ranges = plan_of(fleet(design, addressing=addressing)).clusters["a"].ranges
    assert {"kubernetes.services", "kubernetes.vips", "kubernetes.pods.gpu"} <= set(ranges)
    for use, (prefix,) in ranges.items():
        inside = "100.64.0.0/16" if use.startswith("compute.") else "172.16.0.0/16"
        assert ip_network(prefix).subnet_of(ip_network(inside))
        assert not any(ip_network(prefix).overlaps(ip_network(e)) for e in addressing["exclude"])


def test_clusters_share_an_existing_subnet_around_its_fixed_addresses():
    existing = {"prefix": "10.0.0.0/28", "gateway": "10.0.0.1", "exclude": "10.0.0.4"}
    fabrics = {"management": {"existing": existing}}
    fixed = {"gpu": gpus(2, nodes=[{"name": "b-gpu-002", "address": "10.0.0.2"}])}
    plan = plan_of(fleet(cluster(2, fabrics=fabrics), cluster(fixed, fabrics=fabrics)))
    addresses = [node.ip for found in plan.clusters.values() for node in found.nodes]
    assert addresses == ["10.0.0.3", "10.0.0.5", "10.0.0.6", "10.0.0.2"]


@pytest.mark.parametrize(
    ("text", "what", "would"),
    [
        (
            fleet(cluster(1100, {"type": "roce", "switch": "sn4700"})),
            "1,100 nodes, with growth, do not fit: 3 tiers of sn4700 can hold 1,024 nodes",
            "keep to 1,024 nodes, or use sn5600 or 7060dx5-64s",
        ),
        (
            fleet(cluster(300, INFINIBAND | {"tiers": 2})),
            "2 tiers of qm9700 can hold 256 nodes",
            "remove 'tiers', or use q3400",
        ),
        (fleet(cluster(6000)), "an InfiniBand subnet has 49,151", "clusters of under 5,"),
        (
            fleet(cluster(64, {"type": "infiniband", "switch": "qm8700"})),
            "links of 400G do not match qm8700, whose ports run at 200G, 100G",
            "set 'speed: 200G', or use a switch that runs at 400G: qm9700, q3400",
        ),
        (
            fleet(cluster(64, {"type": "roce", "switch": "qm9700"})),
            "unfit for this roce fabric",
            "use one of: sn4700, sn5600",
        ),
        (
            fleet(cluster(256, ROCE), addressing={"prefixes": ["10.0.0.0/22"]}),
            "compute range 'rail2' needs a /23, but in 10.0.0.0/22 nothing is free",
            "add a prefix of /",
        ),
        (
            fleet(cluster(256, ROCE), addressing={"first_asn": 65000, "last_asn": 65009}),
            "the 10 AS numbers from 65000 are used up",
            "widen the range",
        ),
        (
            fleet(cluster(40, fabrics={"management": {"existing": {"prefix": "10.0.0.0/27"}}})),
            "too few free addresses for 40 devices",
            "use a /26",
        ),
        (
            fleet(cluster(9, racks={"r": {"count": 2, "power": "40kW"}})),
            "no room for 3 of the 9 devices of pool 'gpu'",
            "these alone need 24U, 30.6 kW of cooling",
        ),
        (
            fleet(cluster({"cpu": gpus(4, "cpu-80")})),
            "no pool has compute NICs",
            "remove the fabric",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_an_impossible_design_says_what_does_not_fit_and_what_would(text, what, would):
    message, fix = refusal(text).split("\n  fix: ")
    assert what in message
    assert would in fix


def test_what_an_error_says_would_fit_does():
    small = {"switches": {"small": {"like": "qm9700", "ports": 16}}}
    compute = INFINIBAND | {"switch": "small"}
    assert "keep to 128 nodes" in refusal(fleet(cluster(129, compute), catalog=small))
    assert len(plan_of(fleet(cluster(128, compute), catalog=small)).clusters["a"].nodes) == 128
