"""No device is given the address of a gateway or server that the spec names."""

import json
from ipaddress import ip_address, ip_network

import pytest

from rackwright.design_rules import review
from rackwright.project import Project

from support import CONTROL, ROCE, cluster, fleet, gpus, plan_of, planned, refusal

BOOT = {"public_key": "ssh-ed25519 AAAA", "source": "https://example.com/a.iso"}
NAMINGS = [
    {"software": {"name_servers": "@"}},
    {"software": {"time_servers": ["ntp.example.com", "@"]}},
    {"software": {"mirror": "http://@:8080/mirror"}},
    {"software": {"repositories": {"own": {"url": "http://@/debian"}}}},
    {"software": {"image_mirrors": {"@:5000": "https://mirror.example.com"}}},
    {"software": {"kubernetes": {"load_balancer": "@"}}},
    {"software": {"kubernetes": {"image_repository": "@:5000/kubernetes"}}},
    {"software": {"kubernetes": {"corefile": ".:53 {\n forward . @\n}"}}},
    {"software": {"kubernetes": {"cluster": {"etcd": {"endpoints": ["https://@:2379"]}}}}},
    {"storage": {"s": {"type": "nfs", "address": "@:/export"}}},
    {"storage": {"s": {"type": "lustre", "address": "192.0.2.1@o2ib:@@o2ib:/fs"}}}
    | {"platform": {"components": {"lustre-csi": "site"}}},
    {"storage": {"s": {"type": "weka", "address": "b1,@/default"}}},
    {"storage": {"s": {"type": "nvme-of", "targets": "@"}}},
    {"switches": {"by_fabric": {"compute": {"syslog": "@"}}}},
    {"switches": {"management_acl": "@/32"}},
    {"zero_touch": {"url": "http://@/ztp"}},
    {"boot": BOOT | {"server": "@"}, "software": {"os": "ubuntu-24.04"}}
    | {"access": {"known_hosts": "k"}},
]


def existing(**network):
    return {"management": {"existing": {"prefix": "10.20.0.0/24", **network}}}


def site(count=2, fabrics=(), **sections):
    pools = {"gpu": gpus(count, grow_to=4), "c": CONTROL}
    return cluster(pools, ROCE, fabrics=dict(fabrics), **sections)


def naming(sections, address):
    text = json.dumps(sections).replace("@o2ib", "%").replace("@", address)
    return json.loads(text.replace("%", "@o2ib"))


def blocks(plan):
    return [ip_network(prefix) for prefixes in plan.ranges.values() for prefix in prefixes]


@pytest.mark.parametrize("sections", NAMINGS, ids=lambda sections: str(sections)[2:60])
def test_a_named_address_is_left_to_the_site(sections):
    on_site = site(fabrics=existing(gateway="10.20.0.1"), **naming(sections, "10.20.0.2"))
    # The server is named by one cluster, and the cluster before it must leave it alone too.
    plan = plan_of(fleet(site(), on_site, site(**naming(sections, "10.0.0.1"))))
    assert [node.ip for node in plan.clusters["b"].nodes][:2] == ["10.20.0.3", "10.20.0.4"]
    neighbours = ip_network("10.0.0.0/24")
    assert not [b for one in plan.clusters.values() for b in blocks(one) if b.overlaps(neighbours)]


def test_what_only_looks_like_an_address_changes_nothing():
    sections = {
        "description": "was 10.0.0.1",
        "platform": {"images": {"preheat": "nvcr.io/nvidia/tensorrt:10.0.1.6"}},
        "software": {"nccl": {"NO_PROXY": "10.0.0.0/8,999.0.0.1,1.10.0.0.1"}},
    }
    assert blocks(plan_of(fleet(site(**sections))).clusters["a"]) == blocks(
        plan_of(fleet(site())).clusters["a"]
    )


def test_a_tight_prefix_is_shared_with_the_server():
    fabrics = {"oob": {"prefixes": "10.9.0.0/24"}}
    plan = planned(2, None, fabrics=fabrics, software={"name_servers": "10.9.0.1"})
    assert ip_address(plan.nodes[0].bmc.partition("/")[0]) in ip_network("10.9.0.0/24")
    assert not [block for block in blocks(plan) if ip_address("10.9.0.1") in block]


def test_both_ends_of_a_subnet_are_left_for_its_unknown_gateway():
    def addresses(count, **network):
        plan = planned(count, None, fabrics=existing(prefix="10.20.0.0/29", **network))
        return [int(node.ip.rpartition(".")[2]) for node in plan.nodes]

    assert addresses(4) == [2, 3, 4, 5]
    assert addresses(5, gateway="10.20.0.6") == [1, 2, 3, 4, 5]
    assert "too few" in refusal(fleet(cluster(5, None, fabrics=existing(prefix="10.20.0.0/29"))))


def test_a_gateway_that_one_cluster_states_holds_for_all_on_the_subnet():
    plan = plan_of(fleet(site(fabrics=existing()), site(fabrics=existing(gateway="10.20.0.2"))))
    assert plan.clusters["a"].nodes[0].ip == "10.20.0.3"


@pytest.fixture
def findings(spec):
    """Locks one design, and returns this area's findings on the next, which must be as locked."""

    def run(before, after):
        Project(spec(fleet(before))).lock()
        project = Project(spec(fleet(after)))
        found = review(project, project.locked_plan()).findings
        return [(f.rule, f.severity, f.message) for f in found if "10." in f.message]

    return run


@pytest.mark.parametrize("fabrics", [{}, existing(gateway="10.20.0.1")])
def test_a_locked_node_stays_on_a_servers_address_and_check_says_so(findings, fabrics):
    address = plan_of(fleet(site(2, fabrics))).clusters["a"].nodes[0].ip
    message = f"clusters.a.software.name_servers names {address}, which is a-gpu-001's management"
    assert findings(site(2, fabrics), site(2, fabrics, software={"name_servers": address})) == [
        ("site-address-taken", "error", f"{message} address")
    ]


def test_a_locked_node_on_the_usual_gateway_is_reported(findings):
    ((rule, severity, message),) = findings(
        site(2, existing(gateway="10.20.0.99")), site(2, existing())
    )
    assert (rule, severity) == ("usual-gateway-taken", "warning")
    assert message.startswith("a-gpu-001 has 10.20.0.1,")


def test_growth_onto_a_server_is_foreseen_and_then_refused(findings):
    address = plan_of(fleet(site(3))).clusters["a"].nodes[2].ip
    dns = {"name_servers": address}
    assert [found[:2] for found in findings(site(), site(software=dns))] == [
        ("site-address-at-risk", "warning")
    ]
    said = refusal(fleet(site(3, software=dns)), plan_of(fleet(site())))
    assert f"name_servers.0: {address} would go to a-gpu-003" in said.replace("[0]", ".0")


def test_growth_on_an_existing_network_goes_around_a_server():
    network, dns = existing(gateway="10.20.0.1"), {"name_servers": "10.20.0.4"}
    before = plan_of(fleet(site(2, network)))
    assert plan_of(fleet(site(2, network, software=dns)), before).is_locked
    grown = plan_of(fleet(site(4, network, software=dns)), before)
    assert not grown.moves
    assert "10.20.0.4" not in [node.ip for node in grown.clusters["a"].nodes]


def test_the_fleets_own_services_may_be_named(findings):
    def design(**sections):
        pools = {
            "c": CONTROL,
            "gpu": gpus(2, nodes=[{"name": "a-gpu-001", "address": "10.20.0.1"}]),
        }
        return cluster(pools, None, fabrics=existing(), **sections)

    plan = plan_of(fleet(design())).clusters["a"]
    vips, api = plan.ranges["kubernetes.vips"][0], plan.wiring.api_vip.partition("/")[0]
    software = {
        "time_servers": "10.20.0.1",
        "mirror": f"http://{ip_network(vips)[9]}/mirror",
        "kubernetes": {"cluster": {"apiServer": {"certSANs": [api]}}},
    }
    storage = {"s": {"type": "nfs", "pool": "gpu", "address": f"{plan.nodes[2].ip}:/export"}}
    assert findings(design(), design(software=software, storage=storage)) == []


def test_a_server_far_from_the_fleet_draws_no_block_towards_it():
    pools = {"gpu": gpus(2)}
    assert planned(pools, software={"name_servers": "10.9.9.9"}).ranges == planned(pools).ranges
