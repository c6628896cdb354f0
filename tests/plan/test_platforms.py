"""Ports, lanes and systems come from each model's facts."""

import pytest
from random_designs import MODELS, random_design

from rackwright.design_rules import load_rules
from rackwright.plan.network.ports import switch_port
from rackwright.project import Project
from rackwright.spec import parse_spec

from support import INFINIBAND, ROCE, as_released, cluster, fleet, gpus, planned, reference, refusal

CATALOG = parse_spec(fleet(cluster(1))).fleet.catalog


def ports(model, system, split=1):
    switch = CATALOG.switches[model]
    count = switch.ports * split + (switch.uplinks.ports if switch.uplinks else 0)
    names = CATALOG.switch_systems[system]
    return [switch_port(switch, names, 0, link, split, split) for link in range(count)]


@pytest.mark.parametrize(
    ("model", "split", "table"),
    [
        ("sn2201", 1, "ACS-SN2201"),
        ("sn3420", 1, "ACS-MSN3420"),
        ("sn4700", 1, "ACS-MSN4700"),
        ("sn5600", 2, "Mellanox-SN5600-O128"),
        ("7060dx5-64s", 1, "Arista-7060DX5-64S"),
    ],
)
def test_sonics_ports_are_those_of_the_platforms_table(model, split, table):
    lines = (reference("").parent / f"switches/ports/{table}.ini").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    ours = [
        [port.name, ",".join(map(str, port.lanes)), port.alias, str(port.number)]
        for port in ports(model, "sonic", split)
    ]
    assert ours == rows[: len(ours)]
    assert all("," not in lanes for _, lanes, *_ in rows[len(ours) :]), "only service ports remain"


def test_a_split_port_shares_out_its_own_lanes():
    links = ports("7060dx5-64s", "sonic", 4)[4:8]
    assert [(p.name, p.alias, p.lanes.start, p.part, p.parent) for p in links] == [
        ("Ethernet8", "Ethernet2/1", 9, 0, "Ethernet8"),
        ("Ethernet10", "Ethernet2/3", 11, 1, "Ethernet8"),
        ("Ethernet12", "Ethernet2/5", 13, 2, "Ethernet8"),
        ("Ethernet14", "Ethernet2/7", 15, 3, "Ethernet8"),
    ]


def test_an_sn4600c_skips_four_lanes_after_each_port():
    last = ports("sn4600c", "sonic")[-1]
    assert (last.name, last.lanes) == ("Ethernet252", range(504, 508))


def test_eos_names_an_uplink_by_its_lanes():
    assert ports("7010tx-48", "eos")[48].name == "Ethernet49"
    assert ports("7050sx3-48yc8", "eos")[48].name == "Ethernet49/1"


def test_two_infiniband_ports_share_a_cage():
    assert [port.cage for port in ports("qm9700", "infiniband")[:3]] == [1, 1, 2]
    assert ports("q3400", "nvos")[-1].cage == 72
    assert ports("qm8700", "infiniband")[-1].cage == 40


@pytest.mark.parametrize(("model", "port"), [("qm9700", "mgmt0"), ("q3400", "eth0")])
def test_an_infiniband_switch_is_managed_by_its_own_systems_port(model, port):
    cables = planned(2, INFINIBAND | {"switch": model}).networks["oob"].cables
    assert {c.a.port for c in cables if "compute" in c.a.device} == {port}


@pytest.mark.parametrize(
    ("fabrics", "said"),
    [
        ({"compute": ROCE | {"nos": "eos"}}, "compute.nos: sn5600 cannot run eos"),
        ({"compute": ROCE | {"nos": "nvos"}}, "sn5600 cannot run nvos"),
        (
            {"compute": ROCE | {"switch": "7060dx5-64s", "nos": "cumulus"}},
            "7060dx5-64s cannot run cumulus",
        ),
        ({"management": {"switch": "sn3420", "nos": "eos"}}, "sn3420 cannot run eos"),
        ({"oob": {"core_switch": "7260cx3-64"}}, "core_switch: 7260cx3-64 cannot run cumulus"),
        ({"compute": ROCE | {"planes": 2}}, "planes: pool gpu's NICs have one port each"),
        ({"compute": INFINIBAND | {"planes": 2}}, "planes: pool gpu's NICs have one port each"),
    ],
)
def test_what_the_hardware_cannot_do_is_refused(fabrics, said):
    assert said in refusal(fleet(cluster(2, fabrics=fabrics)))


def test_eos_gets_aristas_switches_by_default():
    plan = planned(
        {"p": gpus(2, "cpu-80")},
        None,
        fabrics={"management": {"nos": "eos"}, "oob": {"nos": "eos"}},
    )
    assert {switch.model for switch in plan.switches} == {
        "7050sx3-48yc8",
        "7010tx-48",
        "7260cx3-64",
    }


def test_a_release_lock_of_such_a_fleet_opens_and_check_reports_it(spec):
    management = {"nos": "eos", "switch": "sn3420", "core_switch": "sn4600c"}
    design = cluster(2, ROCE | {"planes": 2, "nos": "eos"}, fabrics={"management": management})
    anything = {
        "switches": {model: {"systems": "eos"} for model in ("sn5600", "sn3420", "sn4600c")},
        "servers": {"dgx-h100": {"compute": {"ports": 2}}},
    }
    before = as_released(spec(fleet(design, catalog=anything))).plan().clusters["a"]
    rule = load_rules()["hardware-unsupported"]
    assert not list(rule.test(before, 0))

    design["fabrics"]["management"] = {"nos": "eos"}
    plan = Project(spec(fleet(design))).locked_plan()
    assert plan.clusters["a"].cables == before.cables
    assert list(rule.test(plan.clusters["a"], 0)) == [
        "the compute network's sn5600 cannot run eos",
        "pool gpu's compute NICs have one port each, and the fabric has two planes",
        "the management network's sn3420 cannot run eos",
        "the management network's sn4600c cannot run eos",
    ]


def test_sonics_names_leave_a_locked_cable_in_its_cage(spec):
    """Cumulus names a port after its cage, so its names say where the cables were plugged in."""

    def design(nos):
        fabrics = {"management": {"switch": "sn3420", "nos": nos}}
        return fleet(cluster({"p": gpus(3, "cpu-80")}, None, fabrics=fabrics))

    before = as_released(spec(design("cumulus"))).plan().clusters["a"].networks["management"]
    after = Project(spec(design("sonic"))).locked_plan().clusters["a"].networks["management"]
    for old, new in zip(before.cables, after.cables, strict=True):
        for was, now in ((old.a, new.a), (old.b, new.b)):
            assert now.device == was.device
            if was.port.startswith("swp"):
                assert now.port == f"Ethernet{4 * (int(was.port[3:]) - 1)}"


@pytest.mark.parametrize("nos", MODELS)
def test_a_random_design_runs_one_system(nos):
    _, plan = random_design(nos, 0)
    assert {network.hardware.nos for network in plan.networks.values()} == {nos}
