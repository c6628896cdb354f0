"""The roles that the default lab does not run, on bare metal. Every vendor's tool is simulated."""

from hashlib import sha256

import pytest
import yaml

from rackwright.agent.state.network import Management
from rackwright.lab.control import Lab
from rackwright.lab.images.recipes import SIMULATED
from rackwright.render.management import management_files

from lab_support import SPEC, eventually, lab_spec

AMD, NPU, B200 = "lab-amd-001", "lab-npu-001", "lab-b200-001"
SMALL = {"gpus": 2, "compute": {"count": 2, "speed": "10G"}, "disks": {"count": 1, "size": "1GiB"}}


@pytest.fixture(scope="module")
def lab(workspaces):
    spec, cluster = lab_spec()
    models = {"amd": "mi300x-8x", "npu": "ascend-910b-8x", "b200": "dgx-b200"}
    spec["catalog"]["servers"] = {name: {"like": model} | SMALL for name, model in models.items()}
    cluster["pools"] = {name: {"server": name, "count": 1} for name in models}
    cluster["fabrics"]["compute"] |= {"tiers": 1, "layout": "tor", "vfs": 4}
    installer = sha256((SIMULATED / "ascend.sh").read_bytes()).hexdigest()
    cluster["software"] |= {
        "mirror": "http://192.0.2.1:8080",
        "ascend": {
            "driver": "24.1.0",
            "url": "https://simulated/ascend-driver.run",
            "sha256": installer,
        },
        "nvidia": {"modules": "proprietary", "storage": True},
        "rdma": {"stack": "doca"},
        "kernel_arguments": [],
    }
    del cluster["storage"]
    workspace = workspaces(yaml.safe_dump(spec, sort_keys=False))
    workspace.spec.with_name("host_vars").mkdir()
    (workspace.spec.with_name("host_vars") / f"{AMD}.yml").write_text(
        "rails_backend: networkmanager\n"
    )
    # The lab has no InfiniBand, so the role is told directly to run a subnet manager.
    managed = {
        "rdma_subnet_managers": [{"subnet": "compute", "device": "mlx5_4"}],
        "rdma_opensm_files": {"/etc/opensm/compute/opensm.conf": "lmc 0\n"},
    }
    (workspace.spec.with_name("host_vars") / f"{B200}.yml").write_text(yaml.safe_dump(managed))
    workspace.run("lab", "up", SPEC)
    workspace.json("switches", "--push", "--yes")
    return workspace


def test_check_mode_then_a_nic_driver_that_needs_a_reboot(lab):
    assert len(lab.bringup("--dry-run")["changed"]) == 3
    assert lab.on(B200, "hostname") == "blank\n"
    lab.on(B200, "useradd --uid 1500 ann; systemd-run --quiet --uid=ann -pType=exec sleep 600")
    first = lab.bringup(expect=1)
    assert set(first["failed"]) == {B200}, "the other new nodes are idle, and so are rebooted"
    assert "needs a reboot. Pass --allow-reboot" in first["failed"][B200]
    lab.bringup("--allow-reboot")
    lab.require_healthy()


def test_each_vendor_gets_its_own_settings(lab):
    assert "rackwright-rail0" in lab.on(AMD, "nmcli connection show --active")
    guid = lab.on(B200, "cut -c21- /sys/class/infiniband/mlx5_4/ports/1/gids/0 | tr -d ':\n'")
    assert f"--guid 0x{guid} --config /etc/opensm/compute/" in lab.on(
        B200, "pgrep -af /opensm.conf"
    )
    assert "export HCCL_RDMA_TC=104" in lab.on(NPU, "cat /etc/profile.d/hccl.sh")
    cables = lab.json("plan")["clusters"]["lab"]["cables"]
    planned = [c["a"]["address"].removesuffix("/31") for c in cables if c["a"]["device"] == NPU]
    assert lab.on(NPU, "sed -n s/^address_.=//p /etc/hccn.conf").split() == planned
    assert {"nvidia_peermem", "nvidia_fs", "ib_umad"} <= set(lab.on(B200, "ls /sys/module").split())


def test_networkmanager_accepts_the_bond(lab):
    macs = ("02:00:00:00:00:01", "02:00:00:00:00:02")
    link = Management(
        "192.0.2.9/24", "192.0.2.1", ("192.0.2.1",), "bond0", ("mgmt0", "mgmt1"), macs
    )
    read = [
        lab.on(
            AMD,
            "nmcli --offline connection modify connection.autoconnect yes",
            text.replace("[connection]", "[connection]\nuuid=00000000-0000-4000-8000-000000000000"),
        )
        for text in management_files(link, "networkmanager").values()
    ]
    assert "mode=802.3ad" in read[0]
    assert "address1=192.0.2.9/24,192.0.2.1" in read[0]
    assert all(
        f"mac-address={mac}" in text and "=bond0" in text
        for mac, text in zip(macs, read[1:], strict=True)
    )


def test_drift_is_found_and_repaired(lab):
    lab.on(NPU, "sed -i s/^address_1=.*/address_1=203.0.113.1/ /etc/hccn.conf")
    lab.on(
        AMD,
        "modprobe -r amdgpu; echo 0 >/sys/class/infiniband/mlx5_0/device/sriov_numvfs; ip link set rail1 mtu 1500",
    )
    lab.on(B200, "modprobe -r nvidia_peermem")
    assert {(fault["node"], fault["check"]) for fault in lab.faults()} == {
        *((NPU, "npu-address"), (B200, "gpudirect")),
        *((AMD, check) for check in ("amd-inventory", "amd-versions", "sriov", "rail-mtu")),
    }
    lab.bringup("--batch=3")
    lab.require_healthy()


def test_a_new_nic_driver_rebuilds_the_gpu_modules_and_a_reboot_changes_nothing(lab):
    builds = "grep -c ^build /var/log/simulated-dkms"
    before = int(lab.on(B200, builds))
    with lab.editing() as cluster:
        cluster["software"]["rdma"]["doca"] = "3.3.0"
    lab.bringup("--batch=3")
    assert int(lab.on(B200, builds)) == before + 1
    for name in (AMD, NPU, B200):
        lab.run("lab", "inject", "reboot", name)
    assert eventually(lambda: not lab.faults()), lab.faults()
    assert lab.bringup("--full")["changed"] == {}


def test_a_download_that_fails_is_named_and_kernel_arguments_wait_for_a_reboot(lab):
    base, absent = ("--limit", NPU, "--roles=base"), "http://192.0.2.1:8080/absent.asc"
    with lab.editing() as cluster:
        cluster["software"]["repositories"]["debian"]["key"] = absent
    assert f"{absent} could not be downloaded" in lab.bringup(*base, expect=1)["failed"][NPU]
    with lab.editing() as cluster:
        del cluster["software"]["repositories"]["debian"]["key"]
        cluster["software"]["kernel_arguments"] = ["rackwright.test=1"]
    lab.bringup(*base)
    assert lab.on(NPU, "cat /boot/grub/cmdline").split() == ["rackwright.test=1"]
    assert [fault["check"] for fault in lab.faults("--limit", NPU)] == ["kernel-arguments"]
    lab.bringup(*base, "--allow-reboot")
    assert "rackwright.test=1" in lab.on(NPU, "cat /proc/cmdline")
    assert Lab().down()
