"""Discoveries written here in the tools' formats. `make test-validators` uses the tools themselves."""

import json
import re
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rackwright.plan.cabling.compare import compare
from rackwright.plan.cabling.files import parse

from support import INFINIBAND, ROCE, cluster, fleet, gpus, planned

PLAN = planned(12)
SWITCHES = {switch.name for switch in PLAN.switches}
NICS = PLAN.server("gpu").compute.devices


def as_planned(plan=PLAN):
    return {cable.a[:2]: cable.b[:2] for cable in plan.networks["compute"].cables}


def sweep(links, switch="MF0;{}:MQM9700/U1".format, adapter="{} {}".format, rates=None):
    """ibnetdiscover's topology form."""
    guids, lines = {}, defaultdict(list)

    def node(end):
        is_switch = end[0] in SWITCHES or "leaf" in end[0]
        guid = guids.setdefault(end[0] if is_switch else end, len(guids) + 1)
        if is_switch:
            return (
                f'Switch\t65 "S-{guid:016x}"\t\t# "{switch(end[0])}" base port 0',
                f'"S-{guid:016x}"',
                end[1],
            )
        return f'Ca\t1 "H-{guid:016x}"\t\t# "{adapter(*end)}"', f'"H-{guid:016x}"', "1"

    for a, b in links.items():
        for near, far in ((node(a), node(b)), (node(b), node(a))):
            rate = (rates or {}).get(a, "4xNDR")
            lines[near[0]].append(f'[{near[2]}]\t{far[1]}[{far[2]}]\t\t# "x" lid 1 {rate}')
    return "\n\n".join("\n".join([header, *ports]) for header, ports in lines.items())


def faults(text, plan=PLAN, reporter=""):
    found = compare(plan, [parse(text, "file", reporter)]).faults
    return [(fault.kind, fault.instruction.replace("a-compute-", "")) for fault in found]


NAMINGS = {
    "plain": {},
    "unmanaged switches": {"switch": lambda _: "Quantum-2 Mellanox Technologies"},
    "full host names": {"adapter": lambda host, nic: f"{host.upper()}.example.com {nic} "},
    "HCA-N": {"adapter": lambda host, nic: f"{host} HCA-{sorted(NICS).index(nic) + 1}"},
    "unmanaged and HCA-N": {
        "switch": lambda _: "Quantum-2 Mellanox Technologies",
        "adapter": lambda host, nic: f"{host} HCA-{NICS.index(nic) + 1}",
    },
    "one node not installed yet": {
        "adapter": lambda host, nic: (
            "MT4129 ConnectX7   Mellanox Technologies" if host == "a-gpu-012" else f"{host} {nic}"
        )
    },
}


@pytest.mark.parametrize("naming", NAMINGS.values(), ids=NAMINGS)
def test_a_fault_is_found_however_devices_name_themselves(naming):
    links = as_planned()
    assert faults(sweep(links, **naming)) == []
    links["a-gpu-007", "mlx5_4"] = ("a-compute-leaf-004", "20")
    assert faults(sweep(links, **naming)) == [
        (
            "wrong-rail",
            "move the cable in leaf-004 port IB1/10/2 to leaf-003 port IB1/4/1 "
            "(other end: a-gpu-007 port OSFP3P1)",
        )
    ]


def test_a_cable_in_the_wrong_port_of_its_node():
    links = as_planned()
    links["a-gpu-002", "mlx5_1"] = links.pop(("a-gpu-002", "mlx5_0"))
    assert faults(sweep(links)) == [
        (
            "misplaced",
            "move the cable in a-gpu-002 port Slot2 P1 to a-gpu-002 port OSFP4P2 "
            "(other end: leaf-001 port IB1/1/2)",
        )
    ]


def test_slow_narrow_and_unplanned_links():
    links = as_planned() | {("stranger", "mlx5_0"): ("a-compute-leaf-001", "30")}
    rates = {("a-gpu-001", "mlx5_0"): "4xHDR", ("a-gpu-002", "mlx5_0"): "2xNDR"}
    found = faults(sweep(links, rates=rates))
    assert [kind for kind, _ in found] == ["slow", "narrow", "unexpected"]
    assert found[0][1].endswith("it runs at 200G, not 400G")


def test_a_split_link_is_not_narrow():
    plan = planned({"gpu": gpus(4, "a800-8x")})
    links = as_planned(plan)
    assert faults(sweep(links, rates=dict.fromkeys(links, "2xNDR")), plan) == []


def test_a_node_in_maintenance_is_not_missed_nor_is_another_fabric():
    pools = {"gpu": gpus(12, nodes=[{"name": "a-gpu-003", "state": "maintenance"}])}
    plan = planned(pools, fabrics={"storage": INFINIBAND})
    assert faults(sweep({a: b for a, b in as_planned().items() if a[0] != "a-gpu-003"}), plan) == []


def as_the_tools_name_it(label):
    """From the DGX H100 user guide's table, and the QM9700's two ports a cage."""
    if label.startswith("IB1/"):
        _, cage, half = label.split("/")
        return str(2 * (int(cage) - 1) + int(half))
    devices = {"1P1": 11, "1P2": 6, "2P1": 10, "2P2": 9, "3P1": 4, "3P2": 3, "4P1": 5, "4P2": 0}
    return f"mlx5_{devices[label.removeprefix('OSFP')]}"


@settings(max_examples=40)
@given(st.data())
def test_following_the_instructions_restores_the_plan(data):
    wanted = as_planned()
    chosen = data.draw(st.lists(st.sampled_from(list(wanted)), min_size=1, max_size=8, unique=True))
    links = wanted | dict(
        zip(chosen, data.draw(st.permutations([wanted[a] for a in chosen])), strict=True)
    )
    links.pop(data.draw(st.sampled_from(chosen)))
    for fault in compare(PLAN, [parse(sweep(links), "file", "")]).faults:
        named = re.findall(r"(\S+) port ([\w/]+)", fault.instruction)
        plugs = [(device, as_the_tools_name_it(label)) for device, label in named]
        assert {plugs[0], plugs[1]} & {*chosen, *map(wanted.get, chosen)}
        if fault.instruction.startswith("connect"):
            links[plugs[0]] = plugs[1]
        elif fault.instruction.startswith("move"):
            links[plugs[2]] = plugs[1]
        else:
            one, two = (
                p if p in links else next(a for a in chosen if links.get(a) == p and wanted[a] != p)
                for p in plugs[:2]
            )
            links[one], links[two] = links[two], links[one]
    assert links == wanted


def lldp(neighbours):
    return "".join(
        f"lldp.{port}.chassis.name={name}\nlldp.{port}.port.ifname={far}\n"
        for port, (name, far) in neighbours.items()
    )


def test_lldp_from_one_node_judges_only_that_node(rackwright, spec, tmp_path):
    path = spec(fleet(cluster(20, ROCE)))
    plan = planned(20, ROCE)
    seen = {
        c.a.port: c.b[:2] for c in plan.cables if c.a.device == "a-gpu-005" and c.fabric != "oob"
    }
    (tmp_path / "a-gpu-005.txt").write_text(lldp(seen | {"eno9": ("office-switch", "Gi1/0/1")}))
    assert (
        rackwright("cabling", path, "--from", "a-gpu-005.txt").out
        == "10 cables checked, 0 faults.\n"
    )

    del seen["mgmt1"]
    (tmp_path / "capture.txt").write_text(lldp(seen))
    said = rackwright("cabling", path, "--from=capture.txt", "--json", expect=1)
    assert [fault["kind"] for fault in json.loads(said.out)["faults"]] == ["missing"]
    assert "taken to be from a-gpu-005" in said.err
    said = rackwright("cabling", path, "--from=capture.txt", "--device=a-gpu-006", expect=1)
    assert "10 cables checked, 10 faults" in said.out

    (tmp_path / "capture.txt").write_text(lldp({"eno9": ("office-switch", "Gi1/0/1")}))
    assert "pass --device" in rackwright("cabling", path, "--from", "capture.txt", expect=2).err


def test_of_two_neighbours_on_a_port_the_newer_counts():
    def neighbour(name, age):
        return f"lldp.swp1.via=LLDP\nlldp.swp1.age={age}\n" + lldp({"swp1": (name, "rail0")})

    both = [neighbour("new", "0 day, 00:00:09"), neighbour("old", "2 days, 00:00:01")]
    for text in ("".join(both), "".join(reversed(both))):
        assert [link.b.device for link in parse(text, "file", "leaf").links] == ["new"]


def test_eos_neighbours_are_read():
    row = {"port": "Ethernet1/1", "neighborDevice": "n1", "neighborPort": "rail0"}
    (link,) = parse(json.dumps({"lldpNeighbors": [row]}), "file", "leaf").links
    assert (link.a[:2], link.b[:2]) == (("leaf", "Ethernet1/1"), ("n1", "rail0"))


@pytest.mark.parametrize("text", ["", "hello", '{"lldp": {"interface": [{"eth0"', '{"lldp": 3}'])
def test_what_is_no_discovery_is_refused(rackwright, tmp_path, text):
    (tmp_path / "file").write_text(text)
    assert "file: is not complete output" in rackwright("cabling", "--from", "file", expect=2).err


def test_another_fleets_discovery_is_not_a_pass(rackwright, spec, tmp_path):
    (tmp_path / "file").write_text(sweep(as_planned()).replace("a-", "z-"))
    said = rackwright("cabling", spec(fleet(cluster(12))), "--from", "file", expect=2)
    assert "no planned cable could be matched" in said.err
