"""The rendered FRR configs, unedited, on real FRR in a Clos of two tiers and of three."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from rackwright.core import assets
from rackwright.plan.network.rails import node_rails
from rackwright.project import Project

from lab_support import SPEC, eventually

DESIGNS = {
    "two-tiers": {"tiers": 2, "host_links": "subnet", "switch_links": "numbered"},
    "three-tiers": {"tiers": 3},
}
LEAF, SPINE = "lab-compute-leaf-001", "lab-compute-spine-001"
# The first and last node are under different leaves, and with three tiers in different pods.
NEAR, FAR = "lab-gpu-001", "lab-gpu-003"


@pytest.fixture(scope="module", params=DESIGNS)
def clos(request, workspaces):
    spec = yaml.safe_load(assets.locate(SPEC).read_text())
    spec["catalog"]["switches"]["lab-switch"]["ports"] = 4
    cluster = spec["clusters"]["lab"]
    cluster["pools"] = {"gpu": {"server": "lab-gpu", "count": 3}}
    cluster["fabrics"]["compute"] |= DESIGNS[request.param]
    del cluster["storage"]
    lab = workspaces(yaml.safe_dump(spec))
    lab.run("lab", "up", SPEC)
    lab.run("render", SPEC, "--out=out", "--only=switches,ztp")
    lab.plan = Project(lab.spec).locked_plan().clusters["lab"]

    def zero_touch(switch):
        lab.on(switch.name, "sh -s", (lab.root / f"out/lab/ztp/{switch.name}.sh").read_text())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(zero_touch, lab.plan.switches))
    lab.bringup("--roles=base,rails")
    yield lab
    lab.run("lab", "down")


def addresses(lab):
    return {
        node.name: [rail.address.partition("/")[0] for rail in node_rails(lab.plan, node)]
        for node in lab.plan.nodes
    }


def unreachable_pairs(lab):
    """Full-size frames that may not be fragmented, from every rail to every other node's rails."""
    rails, failed = addresses(lab), []
    for node, sources in rails.items():
        targets = [address for other in rails if other != node for address in rails[other]]
        pings = [
            f"(ping -qc1 -W1 -Mdo -s8972 -I {a} {b} >/dev/null 2>&1 || echo {a} {b}) &"
            for a in sources
            for b in targets
        ]
        failed += lab.on(node, " ".join(["ip route flush cache;", *pings, "wait"])).splitlines()
    return failed


def paths(lab, switch, address):
    """The ports that 64 RoCE flows to an address leave by."""
    flow = f"ip -j route get {address} ipproto udp sport $port dport 4791"
    lines = lab.on(switch, f"for port in $(seq 50000 50063); do {flow}; done").splitlines()
    return {json.loads(line)[0]["dev"] for line in lines}


def uplinks(lab, switch):
    return {c.a.port: c.b.device for c in lab.plan.cables if c.a.device == switch}


def test_every_rail_reaches_every_other_over_ecmp(clos):
    assert eventually(lambda: not unreachable_pairs(clos)), unreachable_pairs(clos)
    far = addresses(clos)[FAR][1]
    for switch in [LEAF, SPINE][: clos.plan.networks["compute"].top_level]:
        assert len(uplinks(clos, switch)) == 2
        assert eventually(lambda s=switch: paths(clos, s, far) == set(uplinks(clos, s)))
    for switch in clos.plan.switches:
        rendered = (clos.root / f"out/lab/switches/{switch.name}.conf").read_text()
        assert clos.on(switch.name, "cat /etc/frr/frr.conf") == rendered


def test_the_push_finds_and_repairs_a_hand_edit(clos):
    asn = next(switch.asn for switch in clos.plan.switches if switch.name == LEAF)
    edits = [
        "configure",
        "ip route 203.0.113.0/24 blackhole",
        f"router bgp {asn}",
        "neighbor FABRIC shutdown",
    ]
    clos.on(
        LEAF,
        "vtysh " + " ".join(f"-c '{edit}'" for edit in edits) + " && ip link set swp1 mtu 1500",
    )
    assert unreachable_pairs(clos)

    drift = clos.json("switches", expect=1)["drift"]
    assert list(drift) == [LEAF]
    for edit in ("203.0.113.0/24", "neighbor FABRIC shutdown", "swp1 mtu 1500"):
        assert edit in drift[LEAF]
    only = ("--limit", LEAF, "--push", "--yes")
    assert clos.json("switches", *only, "--dry-run", expect=1)["pushed"] == []
    assert clos.json("switches", *only)["pushed"] == [LEAF]
    assert "203.0.113" not in clos.on(LEAF, "vtysh -c 'show running-config'")
    assert eventually(lambda: not unreachable_pairs(clos)), unreachable_pairs(clos)


def test_the_fabric_survives_a_lost_spine(clos):
    clos.run("lab", "inject", "power-off", SPINE)
    assert eventually(lambda: not unreachable_pairs(clos), 20), unreachable_pairs(clos)
    left = {port for port, upper in uplinks(clos, LEAF).items() if upper != SPINE}
    assert paths(clos, LEAF, addresses(clos)[FAR][1]) == left

    clos.run("lab", "inject", "power-on", SPINE)  # from the configuration that it saved
    far = addresses(clos)[FAR][1]
    assert eventually(lambda: paths(clos, LEAF, far) == set(uplinks(clos, LEAF)))


def test_real_lldp_shows_swapped_rails(clos):
    def faults():
        done = clos.inside("sh", "-c", f"rackwright cabling {SPEC} --live --json || true")
        return [
            (fault["kind"], fault["instruction"]) for fault in json.loads(done.stdout)["faults"]
        ]

    assert eventually(lambda: not faults()), faults()
    clos.run("lab", "inject", "swap-cables", NEAR)
    swap = (
        f"swap the cables in {NEAR} port OSFP4P2 and {NEAR} port OSFP3P2 "
        f"(other ends: lab-compute-leaf-002 port swp1 and {LEAF} port swp1)"
    )
    assert eventually(lambda: faults() == [("wrong-rail", swap)]), faults()

    def as_the_node_sees_it(form):
        (clos.root / f"{NEAR}.txt").write_text(clos.on(NEAR, f"lldpctl -f {form}"))
        command = f"rackwright cabling {SPEC} --from {NEAR}.txt || true"
        return clos.inside("sh", "-c", command).stdout

    for form in ("json", "json0", "keyvalue", "plain"):
        report = f"{swap}\n2 cables checked, 1 fault.\n"
        assert eventually(lambda f=form, r=report: as_the_node_sees_it(f).endswith(r)), form
