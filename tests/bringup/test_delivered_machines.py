"""What the plan, the checks and the roles make of a machine as its maker delivers it."""

import errno
import json
import os
import re
import sys
from types import SimpleNamespace

import pytest
from jinja2 import ChainableUndefined, Environment

from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.core import assets
from rackwright.plan.nodes.state import node_state

from support import INFINIBAND, ROCE, gpus, planned
from system_support import library

# From the table "Network Port Mapping" of the DGX H100's user guide.
COMPUTE = {"18": 0, "40": 3, "4f": 4, "5e": 5, "9a": 6, "c0": 9, "ce": 10, "dc": 11}
STORAGE = {"29": 1, "aa": 7}


def dgx(**fabrics):
    plan = planned({"gpu": gpus(1)}, fabrics=fabrics)
    return node_state(plan, plan.nodes[0])


def delivered(state, device=lambda bus, number: f"mlx5_{number}", files=None):
    """The facts of a DGX H100's compute ports, which are in InfiniBand mode."""
    ports, files, links = [], dict(files or {}), {}
    for check in checks_for(state):
        links |= {pattern: [] for pattern in check.needs(state).links}
    for bus, number in COMPUTE.items():
        address, interface = f"0000:{bus}:00.0", f"ibp{int(bus, 16)}s0"
        name = device(int(bus, 16), number)
        files[f"/sys/class/infiniband/{name}/ports/1/state"] = "1: DOWN\n"
        files[f"/sys/class/infiniband/{name}/ports/1/link_layer"] = "InfiniBand\n"
        for path in (f"infiniband/{name}", f"net/{interface}"):
            links[f"/sys/class/{path}/device"] = [f"/sys/devices/pci0000:00/{address}"]
        ports.append(
            {"address": address, "above": [], "numa": "0", "model": "15b3:1021", "linked": False}
            | {"interfaces": [interface], "device": name, "mode": "InfiniBand"}
            | {"pcie_gbps": 512, "nvswitch": False}
        )
    outputs = {
        "pci scan": json.dumps({"ports": ports, "gpus": [], "soft": {}}),
        "ip address": '[{"ifname": "lo"}]',
        "certificates": "certificate /var/lib/dkms/mok.pub\n\n\n",
    }
    commands = {name: {"status": 0, "out": out} for name, out in outputs.items()}
    return Facts({"commands": commands, "files": files, "links": links})


def found_for(role, state, facts):
    """What the checks that give this role its work have found, where they had their facts."""
    checks = [check for check in checks_for(state) if role in check.roles]
    faults = [fault for check in checks for fault in check.faults(state, facts)]
    return [(fault.expected, fault.found) for fault in faults if fault.subject != "probe"]


def test_each_rail_of_a_dgx_is_planned_at_its_pci_address():
    rails = dgx(compute=INFINIBAND, storage=INFINIBAND).rails
    assert {rail.device: rail.pci for rail in rails} == {
        f"mlx5_{number}": f"0000:{bus}:00.0" for bus, number in (COMPUTE | STORAGE).items()
    }


def test_a_dgx_boots_with_its_iommu_in_passthrough():
    assert dgx(compute=INFINIBAND).system.kernel_arguments == ("iommu=pt", "pci=realloc=off")


def test_a_port_in_infiniband_mode_on_a_roce_fabric_is_work_for_the_rdma_role():
    state = dgx(compute=ROCE)
    assert found_for("rdma", state, delivered(state)).count(("Ethernet", "InfiniBand")) == 8


def test_a_device_that_rdma_core_has_renamed_is_work_for_the_rdma_role():
    state = dgx(compute=INFINIBAND)
    assert found_for("rdma", state, delivered(state)) == []
    renamed = delivered(state, lambda bus, number: f"ibp{bus}s0")
    assert ("mlx5_3", "ibp64s0") in found_for("rdma", state, renamed)


@pytest.mark.parametrize("on", [0, 1])
def test_preflight_sees_secure_boot(on):
    state = dgx(compute=INFINIBAND)
    variable = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
    found = found_for("preflight", state, delivered(state, files={variable: f"\6\0\0\0{chr(on)}"}))
    assert sum("Secure Boot on" in said for _, said in found) == on


def test_containerds_unit_gives_pods_a_million_open_files():
    role, jinja = assets.locate("roles", "containerd"), Environment(undefined=ChainableUndefined)
    jinja.filters |= {"to_json": json.dumps, "combine": lambda *_: {}}

    def lookup(kind, name, **_):
        return (role / "files" / name).read_text() if kind.endswith(".file") else ""

    template = jinja.from_string((role / "templates/files.json.j2").read_text())
    files = json.loads(template.render(lookup=lookup, containerd_trust=""))
    unit = "".join(text for path, text in files.items() if "/containerd.service.d/" in path)
    assert re.findall(r"(?m)^LimitNOFILE=(.*)", unit) == ["1048576"]


def test_wipe_disks_stops_the_factorys_array(tmp_path, monkeypatch):
    """A dry run on image files. The kernel's md, and its claim on the members, are simulated."""
    module, block = library("cache_disks"), tmp_path / "block"
    disks = [str(tmp_path / name) for name in ("nvme2n1", "nvme3n1")]
    for name in ("nvme2n1", "nvme3n1", "md1"):
        (tmp_path / name).write_bytes(bytes(4 << 20))
        (block / name / ("md" if name == "md1" else "holders/md1")).mkdir(parents=True)
    (block / "md1/md/array_state").write_text("clean\n")
    for one in (module, sys.modules.get("ansible.module_utils.block_devices", module)):
        for name, path in {"DEV": tmp_path, "BLOCK": block, "FSTAB": tmp_path / "fstab"}.items():
            monkeypatch.setattr(one, name, path, raising=False)

    def claimed(path, flags, *more, real=os.open, **named):
        if flags & os.O_EXCL and path in disks:
            raise OSError(errno.EBUSY, "Device or resource busy")
        return real(path, flags, *more, **named)

    result, options = {}, {"disks": disks, "mount": str(tmp_path / "cache"), "directories": []}
    ansible = SimpleNamespace(
        params=options | {"raid": False, "wipe": True, "judge_only": False},
        check_mode=True,
        run_command=lambda words: (2, "", ""),
        exit_json=result.update,
        fail_json=lambda msg: pytest.fail(f"Refused: {msg}"),
    )
    monkeypatch.setattr(os, "open", claimed)
    monkeypatch.setattr(module, "AnsibleModule", lambda **_: ansible)
    module.main()
    assert result["done"][0] == f"mdadm --stop {tmp_path}/md1"
    assert sum(step.startswith("mkfs.xfs") for step in result["done"]) == 2
