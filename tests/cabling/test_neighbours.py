"""A port may hear several neighbours, and a switch may announce a port by an alias."""

from types import SimpleNamespace

import pytest

from rackwright.agent.checks.neighbours import neighbour
from rackwright.plan.cabling.compare import compare
from rackwright.plan.cabling.files import parse
from rackwright.plan.network.port_aliases import port_aliases
from rackwright.plan.network.rails import node_rails

from support import ROCE, planned, reference

PLAN = planned(2, ROCE | {"nos": "sonic"})
NODE = PLAN.nodes[0]
RAILS = node_rails(PLAN, NODE)
LEAF, NIC = RAILS[1].switch, RAILS[1].interface
PLANNED = (LEAF, "Ethernet4")


def entry(interface, switch, port, description="", age="0 day, 00:10:00"):
    values = {"via": "LLDP", "age": age, "chassis.name": switch, "port.local": port}
    values |= {"port.descr": description} if description else {}
    return "".join(f"lldp.{interface}.{key}={value}\n" for key, value in values.items())


def judged(heard):
    """What `cabling` and `verify` say when the second rail hears these, and the rest is right."""
    text = "".join(entry(NIC, *own) for own in heard) + "".join(
        entry(cable.a.port, *cable.b[:2])
        for cable in PLAN.cables
        if cable.a.device == NODE.name and cable.fabric != "oob" and cable.a.port != NIC
    )
    state = SimpleNamespace(name=NODE.name, rails=RAILS)
    faults = neighbour.faults(state, SimpleNamespace(output=lambda _: text))
    return compare(PLAN, [parse(text, "file", NODE.name)]), [fault.found for fault in faults]


@pytest.mark.parametrize(
    "heard",
    [
        [PLANNED, (LEAF, "Ethernet0")],
        [("a-bmc", "eth0"), PLANNED],
        [(*PLANNED, "", "3 days, 00:00:00"), ("a-guest", "eth0", "", "0 day, 00:05:00")],
        [(*PLANNED, "", "0 day, 00:00:25"), (LEAF, "Ethernet0", "", "0 day, 00:00:02")],
        [(LEAF, "etp1b")],
        [(LEAF, "Ethernet1/5")],
        [(LEAF, "Eth1/2")],
        [(LEAF, "fourHundredGigE2", "Ethernet4")],
        [(LEAF, "fourHundredGigE2", f"{NODE.name}:{NIC}")],
    ],
)
def test_the_planned_neighbour_is_enough(heard):
    for own in (heard, heard[::-1]):
        comparison, found = judged(own)
        assert (comparison.faults, found) == ((), [])
        assert len(comparison.notes) == len(heard) - 1


@pytest.mark.parametrize(
    ("heard", "kind", "said"),
    [
        ([(LEAF, "etp30a")], "misplaced", "move the cable"),
        ([(LEAF, "Ethernet232", f"{NODE.name}:{NIC}")], "misplaced", "move the cable"),
        ([("a-bmc", "eth0"), (LEAF, "Ethernet232")], "misplaced", "port etp30a to"),
        (
            [(*PLANNED, "", "3 days, 00:00:00"), (LEAF, "Ethernet232", "", "0 day, 00:00:20")],
            "misplaced",
            "move the cable",
        ),
        ([(LEAF, "Ethernet232"), (LEAF, "Ethernet236")], "unclear", "trace the cable"),
        ([(LEAF, "fourHundredGigE2")], "unclear", "announces the port as 'fourHundredGigE2'"),
    ],
)
def test_without_it_only_what_is_certain_becomes_an_order(heard, kind, said):
    comparison, found = judged(heard)
    (fault,) = comparison.faults
    assert (fault.kind, said in fault.instruction, len(found)) == (kind, True, 1), fault


def test_the_switches_settle_which_member_of_a_bond_goes_where():
    one, two = (c for c in PLAN.cables if c.a.device == NODE.name and c.fabric == "management")
    both = "".join(entry(near.a.port, *far.b[:2]) for near in (one, two) for far in (one, two))
    swapped = [
        parse(entry(near.b.port, *far.a[:2]), "file", near.b.device)
        for near, far in ((one, two), (two, one))
    ]
    node = parse(both, "file", NODE.name)
    assert "swapped" not in {fault.kind for fault in compare(PLAN, [node]).faults}
    assert "swapped" in {fault.kind for fault in compare(PLAN, [*swapped, node]).faults}


@pytest.mark.parametrize(
    ("switch", "table"),
    [
        ("sn5600", "Mellanox-SN5600-O128"),
        ("sn4700", "ACS-MSN4700"),
        ("7060dx5-64s", "Arista-7060DX5-64S"),
    ],
)
def test_aliases_are_those_of_sonics_port_tables(switch, table):
    lines = (reference("").parent / f"switches/ports/{table}.ini").read_text().splitlines()
    aliases = {words[0]: words[2] for words in map(str.split, lines) if words[0] != "#"}
    network = planned(2, ROCE | {"switch": switch, "nos": "sonic"}).networks["compute"]
    for port in network.host_ports:
        assert aliases[port.name] in port_aliases(network, 0, port.name)
