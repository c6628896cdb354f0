"""Finding the rails on the described servers, whose files say what each port is for."""

import json
from dataclasses import replace
from functools import cache

import pytest

from rackwright.agent import nics, pci_scan, rail_ports
from rackwright.agent.check import checks_for
from rackwright.agent.vendor import pci_accelerators
from rackwright.lab.hardware.description import described, description
from rackwright.plan.nodes.state import node_state
from rackwright.spec import parse_spec

from pci_machines import build, factory_scan, facts_of, links_of, scanned
from support import INFINIBAND, ROCE, cluster, fleet, gpus, plan_of

HGX, FABRICS = "sys-821ge-tnhr", {"infiniband": INFINIBAND, "roce": ROCE}
SERVERS = parse_spec(fleet(cluster(1))).fleet.catalog.servers
RELEASED = {rail_ports.ROLE_RECORD: "{}"}


@cache
def _planned(text):
    plan = plan_of(text).clusters["a"]
    return node_state(plan, plan.nodes[0])


def state_of(server, fabric=INFINIBAND, **entry):
    fitted = {name: fabric for name in ("compute", "storage") if SERVERS[server].nics(name)}
    ascend = {"driver": "24.1.0", "url": "https://example.com/a.run", "sha256": "0" * 64}
    design = cluster({"p": gpus(1, "ours")}, None, fabrics=fitted, software={"ascend": ascend})
    return _planned(fleet(design, catalog={"servers": {"ours": {"like": server, **entry}}}))


class Node:
    def __init__(self, machine, state):
        self.machine = description(machine) if isinstance(machine, str) else machine
        self.scan = (
            json.loads(factory_scan(machine)) if isinstance(machine, str) else scanned(machine)
        )
        self.state, self.links, self.files = state, links_of(self.machine, state.address), {}

    def port(self, bus):
        return next(one for one in self.scan["ports"] if one["address"] == f"0000:{bus}")

    def link(self, name):
        return next(one for one in self.links if one["ifname"] == name)

    def facts(self):
        return facts_of(self.scan, self.links, self.files)

    def matches(self):
        return rail_ports.match(self.state, self.facts(), nics.hardware(self.state, self.facts()))

    def found(self, fabric):
        return [m.port.address for m in self.matches() if m.rail.fabric == fabric]

    def fitted(self, use):
        return [port.address for port in self.machine.ports_for(use)]

    def faults(self, name="rdma-layout"):
        (check,) = checks_for(self.state, name)
        return [fault.detail for fault in check.faults(self.state, self.facts())]

    def save(self):
        self.files[rail_ports.SAVED] = json.dumps([match.record() for match in self.matches()])


@pytest.mark.parametrize("fabric", FABRICS)
@pytest.mark.parametrize(
    ("server", "machine"),
    [("dgx-h100", "dgx-h100"), ("dgx-h200", "dgx-h100"), ("dgx-b200", "dgx-b200")]
    + [("h800-8x", machine) for machine in described()],
)
def test_each_rail_is_the_port_that_the_maker_means(server, machine, fabric):
    """h800-8x lists no port, so there the PCI tree alone decides."""
    node = Node(machine, state_of(server, FABRICS[fabric]))
    assert node.faults() == []
    assert node.found("compute") == node.fitted("compute")
    assert node.found("storage") == node.fitted("storage")


def cut_down(server):
    """The described HGX server, less the parts that this catalogue entry lacks."""
    whole = description(HGX)
    counts = {
        use: (nics.count if (nics := server.nics(use)) else 0) for use in ("compute", "storage")
    }
    if server.accelerator == "ascend-910b":  # its rails are on the NPUs
        counts["compute"] = 0
    spare = [port for use, count in counts.items() for port in whole.ports_for(use)[count:]]
    ports = [port for port in whole.ports if port not in spare]
    return whole.model_copy(update={"gpus": whole.gpus[: server.gpus], "ports": ports})


@pytest.mark.parametrize(
    "name", [n for n, s in SERVERS.items() if (s.compute or s.storage) and not n.startswith("dgx")]
)
def test_every_other_catalogue_server_needs_no_names(name):
    node = Node(cut_down(SERVERS[name]), state_of(name, ROCE))
    assert node.faults() == []
    assert node.found("compute") == node.fitted("compute")
    assert node.found("storage") == node.fitted("storage")


def test_a_gpu_without_a_nic_of_its_own_does_not_claim_a_storage_port():
    machine = cut_down(SERVERS["a800-8x"]).model_copy(deep=True)
    (storage,) = machine.ports_for("storage")
    storage.id, storage.numa = machine.ports_for("compute")[0].id, machine.gpus[-1].numa
    node = Node(machine, state_of("a800-8x"))
    assert node.found("compute") == node.fitted("compute")


def test_a_dgx_a100s_addresses_are_those_in_its_interfaces_names():
    seen = "ibp12s0 ibp18s0 ibp75s0 ibp84s0 ibp141s0 ibp148s0 ibp186s0 ibp204s0 ibp97s0 ibp225s0"
    rails = state_of("dgx-a100").rails
    assert [f"ibp{int(rail.pci[5:7], 16)}s0" for rail in rails] == seen.split()


@pytest.mark.parametrize("machine", described())
@pytest.mark.parametrize("fabric", FABRICS)
@pytest.mark.parametrize("lost", [0, 3, 7])
def test_no_other_port_stands_in_for_a_lost_nic(machine, fabric, lost):
    node = Node(machine, state_of("h800-8x", FABRICS[fabric]))
    node.scan["ports"].remove(node.port(node.fitted("compute")[lost][5:]))
    (said,) = node.faults()
    assert "compute.pci" in said
    assert node.fitted("storage")[0] in said, "it lists what it saw"
    assert node.faults("rdma-names")
    assert node.faults("rdma-mode")


def test_a_dgx_without_a_storage_card_is_refused():
    node = Node("dgx-h100", state_of("dgx-h100"))
    node.scan["ports"].remove(node.port("aa:00.0"))
    assert "no port at 0000:aa:00.0" in node.faults()[0]


def test_ports_that_cannot_be_told_apart_are_refused_until_the_spec_lists_them():
    half = {"count": 4, "speed": "400G"}
    node = Node(HGX, state_of("h800-8x", compute=half))
    assert "8 ports that could be its 4" in node.faults()[0]
    chosen = node.fitted("compute")[::-2]
    node.state = state_of("h800-8x", compute=half | {"pci": chosen})
    assert node.found("compute") == chosen


def test_cables_tell_ports_apart_and_the_answer_outlasts_them():
    node = Node(HGX, state_of("h800-8x", compute={"count": 4, "speed": "400G"}))
    cabled = node.fitted("compute")[1::2]
    for address in [*cabled, *node.fitted("storage")]:
        node.port(address[5:])["linked"] = True
    node.save()
    node.port(cabled[0][5:])["linked"] = False
    node.port("1a:00.0")["linked"] = True
    assert node.found("compute") == cabled


def test_the_kernels_names_find_ports_that_rdma_core_has_renamed():
    ports = description(HGX).ports_for("compute")[::-1]
    names = {"devices": [port.rdma_name for port in ports]}
    storage = {"devices": ["mlx5_4", "mlx5_3"]}
    node = Node(HGX, state_of("dgx-h100", compute=names | {"ipoib": []}, storage=storage))
    assert node.port("1a:00.0")["device"] == "ibp26s0"
    assert node.found("compute") == [port.address for port in ports]
    assert "expected mlx5_11, found ibp227s0" in node.faults("rdma-names")[0]


def test_the_kernels_names_follow_the_order_in_which_it_found_the_ports(tmp_path):
    node = Node(HGX, state_of("h800-8x", compute={"count": 2, "devices": ["mlx5_0", "mlx5_1"]}))
    node.state = replace(node.state, rails=node.state.rails[:2])
    found = [port.address for port in reversed(node.machine.ports) if port.rdma_name]
    found.sort(key=lambda address: address not in node.fitted("compute"))
    devices = build(tmp_path, node.machine) / "bus/pci/devices"
    for number, address in enumerate(found, 9):
        (devices / address / f"infiniband_verbs/uverbs{number}").mkdir(parents=True)
    node.scan = pci_scan.scan(tmp_path, pci_accelerators())
    assert node.found("compute") == node.fitted("compute")[:-3:-1]


def test_a_model_like_a_dgx_with_names_of_its_own_is_found_by_them():
    ports = description(HGX).ports
    own = {
        use: {"ipoib": [p.ipoib_name for p in ports if p.use == use]}
        for use in ("compute", "storage")
    }
    node = Node(HGX, state_of("dgx-h100", **own))
    assert node.found("compute") == node.fitted("compute")
    assert "no port at 0000:18:00.0" in Node(HGX, state_of("dgx-h100")).faults()[0]


@pytest.mark.parametrize("server", ["h800-8x", "dgx-h100"])
def test_a_node_that_was_set_up_by_names_keeps_them_on_the_same_ports(server):
    node = Node("dgx-h100", state_of(server))
    order = [*node.fitted("compute")[::-1], *node.fitted("storage")[::-1]]
    for rail, address in zip(node.state.rails, order, strict=True):
        node.port(address[5:]).update(interfaces=[rail.interface], device=rail.device)
    node.files |= RELEASED
    for _ in ("the first run", "the next"):
        assert [match.port.address for match in node.matches()] == order
        assert not any(match.renames for match in node.matches())
        node.save()


def test_addresses_that_the_spec_had_given_before_still_decide():
    node = Node("dgx-h100", state_of("dgx-h100"))
    node.port("29:00.0")["interfaces"], node.port("aa:00.0")["interfaces"] = ["stor1"], ["stor0"]
    node.files[rail_ports.ROLE_RECORD] = '{"files": {"/etc/systemd/network/20-stor0.link": {}}}'
    assert node.found("storage") == node.fitted("storage")


def test_a_rail_without_an_address_leaves_an_older_nodes_interface_alone():
    node = Node("dgx-h100", state_of("dgx-h100", INFINIBAND | {"ipoib": False}))
    assert node.matches()[-1].interface == "stor1"
    node.files |= RELEASED
    node.save()
    assert not any(match.renames for match in node.matches())
    assert node.faults("rdma-names") == []


def test_a_mistyped_address_is_refused_on_a_node_that_has_its_names():
    node = Node("dgx-h100", state_of("dgx-h100"))
    node.save()
    node.state = state_of(
        "dgx-h100", compute={"pci": ["0000:19:00.0", *node.fitted("compute")[1:]]}
    )
    assert "no port at 0000:19:00.0" in node.faults()[0]


def test_the_second_plane_is_each_cards_other_port():
    storage = {"count": 1, "speed": "400G"}
    design = cluster({"p": gpus(1, "ours")}, None, fabrics={"storage": ROCE | {"planes": 2}})
    entry = {"like": "storage-nvme", "storage": storage}
    state = _planned(fleet(design, catalog={"servers": {"ours": entry}}))
    node = Node(cut_down(SERVERS["storage-nvme"]), state)
    assert node.found("storage") == ["0000:5d:00.0", "0000:5d:00.1"]


@pytest.mark.parametrize(
    ("use", "said"),
    [
        ({"addr_info": [{"family": "inet", "local": "172.30.0.9"}]}, "has the address 172.30.0.9"),
        ({"master": "bond1"}, "is part of bond1"),
    ],
)
def test_an_interface_in_use_is_not_renamed(use, said):
    node = Node("dgx-h100", state_of("dgx-h100"))
    node.link("ibp41s0f0").update(use)
    assert f"ibp41s0f0 {said}" in node.faults()[0]
    node.state = state_of("dgx-h100", storage={"ipoib": ["ibp41s0f0", "ibp170s0f0"]})
    assert node.faults() == []


@pytest.mark.parametrize(
    ("address", "said"), [("0000:29:00.1", "the management port"), ("0000:05:00.3", "NVSwitch")]
)
def test_a_reserved_port_is_never_a_rail(address, said):
    node = Node("dgx-b200", state_of("dgx-b200", storage={"pci": [address, "0000:aa:00.0"]}))
    assert said in node.faults()[0]


def test_one_port_cannot_be_two_rails():
    node = Node("dgx-h100", state_of("dgx-h100", storage={"pci": ["0000:18:00.0", "0000:aa:00.0"]}))
    assert "0000:18:00.0 as both ibp24s0 and stor0" in node.faults()[0]


def test_a_factory_dgx_is_in_the_wrong_mode_for_roce():
    node = Node("dgx-h100", state_of("dgx-h100", ROCE))
    assert len(node.faults("rdma-mode")) == 10
    assert Node("dgx-h100", state_of("dgx-h100")).faults("rdma-mode") == []
    node.files["/sys/kernel/security/lockdown"] = "none [integrity] confidentiality\n"
    assert "Secure Boot" in node.faults()[0]


@pytest.mark.parametrize(("model", "refused"), [("15b3:1021", True), ("15b3:a2dc", False)])
def test_a_port_that_is_cabled_to_another_kind_of_network_keeps_its_mode(model, refused):
    node = Node("dgx-h100", state_of("dgx-h100"))
    node.port("aa:00.0").update(mode="Ethernet", model=model)
    assert node.faults() == []
    node.port("aa:00.0")["linked"] = True
    assert ("has a link in Ethernet mode" in "".join(node.faults())) == refused


def test_a_card_with_no_infiniband_mode_is_refused():
    node = Node(HGX, state_of("h800-8x", storage={"pci": ["0000:5d:00.0", "0000:d9:00.1"]}))
    assert "has no InfiniBand mode" in node.faults()[0]
