"""The rdma role's work on a described server, whose `ip` and `rdma` are played by the test."""

import importlib.util
import json
import subprocess

import pytest
from jinja2 import Environment

from rackwright.agent import pci_scan
from rackwright.agent.check import checks_for
from rackwright.agent.vendor import pci_accelerators
from rackwright.core import assets
from rackwright.lab.hardware.description import description
from rackwright.plan.nodes.state import as_data, node_state

from pci_machines import build, facts_of, links_of
from support import INFINIBAND, ROCE, gpus, planned


def load(path):
    spec = importlib.util.spec_from_file_location("loaded", assets.locate(path))
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


class Machine:
    def __init__(self, root, model, server, fabric=INFINIBAND):
        plan = planned({"p": gpus(1, server)}, fabric, fabrics={"storage": fabric})
        self.state, self.root = node_state(plan, plan.nodes[0]), build(root, description(model))
        self.links, self.changes = links_of(description(model), self.state.address), []
        self.script = load("roles/rdma/files/rdma_ports.py")
        vars(self.script).update(SYSFS=root, SAVED=root / "ports.json", PATIENCE=0, run=self.run)

    def link(self, name):
        return next(one for one in self.links if one["ifname"] == name)

    def run(self, *words):
        """Refuses what the kernel refuses: a name in use, and a new name for a link that is up."""
        if words == ("ip", "-json", "address"):
            return json.dumps(self.links)
        self.changes.append(words)
        match words:
            case ("rdma", "dev", "set", old, "name", new):
                entry = self.root / "class/infiniband" / old
                entry.with_name(new).symlink_to(
                    entry.resolve().rename(entry.resolve().with_name(new))
                )
                entry.unlink()
            case ("ip", "link", "set", "dev", old, "name", new):
                assert all(new not in (x["ifname"], *x.get("altnames", ())) for x in self.links)
                assert "UP" not in self.link(old)["flags"]
                (entry,) = self.root.glob(f"bus/pci/devices/*/net/{old}")
                entry.rename(entry.with_name(new))
                self.link(old)["ifname"] = new
            case ("ip", "link", "set", "dev", name, state):
                self.link(name)["flags"] = ["UP"] if state == "up" else []
            case ("ip", "link", "property", "del", "dev", name, "altname", other):
                self.link(name)["altnames"].remove(other)
            case _:
                raise AssertionError(words)
        return ""

    def work(self):
        outputs = {
            "pci scan": pci_scan.scan(self.root, pci_accelerators()),
            "ip address": self.links,
        }
        commands = {name: {"status": 0, "out": json.dumps(out)} for name, out in outputs.items()}
        probed = json.dumps({"hostname": "n", "commands": commands, "files": {}})
        work = load("playbooks/filter_plugins/rdma.py").rackwright_ports(
            as_data(self.state), probed
        )
        self.script.SAVED.write_text(json.dumps(work["saved"]))
        return work

    def wrong_names(self):
        (check,) = checks_for(self.state, "rdma-names")
        return check.faults(
            self.state, facts_of(pci_scan.scan(self.root, pci_accelerators()), self.links)
        )

    def names(self, bus):
        return [p.name for p in sorted(self.root.glob(f"bus/pci/devices/0000:{bus}/[in]*/*"))]


@pytest.mark.parametrize(
    ("model", "server"),
    [("dgx-h100", "dgx-h100"), ("dgx-b200", "dgx-b200"), ("sys-821ge-tnhr", "h800-8x")],
)
def test_ports_get_their_names_with_no_reboot_and_then_are_left_alone(tmp_path, model, server):
    machine = Machine(tmp_path, model, server)
    assert machine.wrong_names()
    assert machine.work()["renames"]
    assert machine.script.main() == 0
    assert machine.wrong_names() == []
    machine.changes.clear()
    assert not machine.work()["renames"]
    assert machine.script.main() == 0
    assert machine.changes == []


def test_a_device_that_holds_a_planned_name_is_moved_aside(tmp_path):
    machine = Machine(tmp_path, "dgx-b200", "h800-8x")
    machine.work()
    assert machine.script.main() == 0
    assert machine.names("18:00.0") == ["mlx5_0", "rail0"]
    assert machine.names("05:00.0") == ["mlx5_100", "ibs14f0"]
    assert machine.names("29:00.1")[1] == "enp41s0f1np1", "the management interface"


def test_swapped_and_alternative_names_are_sorted_out(tmp_path):
    machine = Machine(tmp_path, "dgx-h100", "dgx-h100")
    for old, new in (
        ("ibp24s0", "x"),
        ("ibp64s0", "ibp24s0"),
        ("x", "ibp64s0"),
        ("ibp79s0", "ibs3"),
    ):
        machine.run("ip", "link", "set", "dev", old, "name", new)
    machine.link("ibs3").update(altnames=["ibp79s0"], flags=["UP"])
    machine.work()
    assert machine.script.main() == 0
    assert machine.wrong_names() == []
    assert machine.link("ibp79s0")["flags"] == ["UP"]


def test_a_busy_interface_and_a_lost_card_do_not_hold_up_the_rest(tmp_path, capsys):
    machine = Machine(tmp_path, "dgx-h100", "dgx-h100")
    machine.work()
    machine.link("ibp41s0f0")["addr_info"].append({"family": "inet", "local": "172.30.0.9"})
    (tmp_path / "bus/pci/devices/0000:18:00.0").unlink()
    assert machine.script.main() == 1
    assert capsys.readouterr().err.splitlines() == [
        "There is no RDMA device at 0000:18:00.0.",
        "ibp41s0f0 is in use (172.30.0.9), so it is not renamed.",
    ]
    assert not [words for words in machine.changes if "ibp41s0f0" in words]
    assert machine.names("aa:00.0") == ["mlx5_7", "stor1"]


def test_only_the_rails_ports_are_switched_to_ethernet(tmp_path):
    modes = Machine(tmp_path / "roce", "sys-821ge-tnhr", "h800-8x", ROCE).work()["modes"]
    ports = description("sys-821ge-tnhr").ports
    assert set(modes) == {port.address for port in ports if port.use in ("compute", "storage")}
    assert (modes["0000:5d:00.0"], modes["0000:5d:00.1"]) == ("LINK_TYPE_P1=2", "LINK_TYPE_P2=2")
    assert Machine(tmp_path / "ib", "sys-821ge-tnhr", "h800-8x").work()["modes"] == {}


def test_a_dscp_that_had_another_priority_does_not_fail_the_qos_service(tmp_path):
    """mlx5 has dropped the old entry by the time that `dcb app replace` asks it to."""
    qos = as_data(Machine(tmp_path / "sys", "dgx-h100", "dgx-h100", ROCE).state.qos[:1])
    template = assets.locate("roles/rdma/templates/roce-qos.sh.j2").read_text()
    jinja = Environment()
    jinja.filters["zip"] = zip
    script = jinja.from_string(template).render(rdma_qos=qos).replace("/sys/", f"{tmp_path}/none/")
    tools = """
    modprobe() { :; }
    dcb() { echo "$*"; [ "$1" != app ] || [ -e "$4" ] || { : >"$4"; return 1; }; }
    """
    done = subprocess.run(
        ["sh", "-c", tools + script], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"pfc set dev enp220s0np0 prio-pfc all:off 3:on" in done.stdout
