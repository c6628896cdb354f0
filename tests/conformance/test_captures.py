"""Each parser, on other people's captures of the real tool."""

import tarfile

import pytest

from rackwright.agent import disks, probe
from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.agent.parsers import lsblk, lspci, nvidia_smi, rocm_smi
from rackwright.agent.state.storage import Cache
from rackwright.plan.nodes.state import node_state

from support import INFINIBAND, cluster, fleet, gpus, plan_of, reference


@pytest.mark.parametrize(
    ("file", "driver", "count", "name", "mib", "vbios", "width", "ecc", "uncorrected"),
    [
        (
            "a100-sxm4-mig-535",
            "535.54.03",
            1,
            "NVIDIA A100-SXM4-80GB",
            81920,
            "92.00.36.00.02",
            "16x",
            "Enabled",
            "0",
        ),
        ("t4-515", "515.105.01", 1, "Tesla T4", 15360, "90.04.84.00.06", "8x", "Enabled", "0"),
        (
            "rtx3060-570",
            "570.124.04",
            1,
            "NVIDIA GeForce RTX 3060",
            12288,
            "94.04.71.00.69",
            "16x",
            None,
            None,
        ),
        (
            "rtx4000-ada-595",
            "595.84",
            1,
            "NVIDIA RTX 4000 SFF Ada Generation",
            20475,
            "95.04.53.00.01",
            "16x",
            "Disabled",
            None,
        ),
        ("p400-418", "418.43", 1, "Quadro P400", 1998, "86.07.3B.00.4A", "16x", None, None),
        (
            "2x-rtx2080ti-410",
            "410.73",
            2,
            "GeForce RTX 2080 Ti",
            10989,
            "90.02.17.00.AD",
            "16x",
            None,
            None,
        ),
        ("gtx1070-384", "384.66", 2, "GeForce GTX 1070", 8112, "86.04.50.00.AB", "1x", None, None),
    ],
)
def test_nvidia_smi(file, driver, count, name, mib, vbios, width, ecc, uncorrected):
    command = ["cat", str(reference(f"nvidia-smi-xml/{file}.xml"))]
    sent = probe.gather({"commands": {"smi": command}, "omit": {"smi": nvidia_smi.BULK}})
    assert len(Facts(sent).output("smi")) < 15_000, "a fleet's reports are all held in memory"
    report = nvidia_smi.parse_report(Facts(sent).output("smi"))
    gpu = report.gpus[0]
    assert (report.driver, len(report.gpus), gpu.name, gpu.memory_mib) == (driver, count, name, mib)
    assert (gpu.vbios, gpu.width, gpu.ecc, gpu.uncorrected) == (vbios, width, ecc, uncorrected)


def test_row_remapping_page_retirement_and_neither():
    ada, t4, mig = (
        nvidia_smi.parse_report(reference(f"nvidia-smi-xml/{name}.xml").read_text()).gpus[0]
        for name in ("rtx4000-ada-595", "t4-515", "a100-sxm4-mig-535")
    )
    assert (ada.remap_pending, ada.remap_failure, ada.recovery_action) == ("No", "No", "None")
    assert (t4.remap_pending, t4.retirement_pending) == (None, "No")
    assert (mig.remap_pending, mig.retirement_pending, mig.fabric_state) == (None, None, None)


@pytest.mark.parametrize(
    ("file", "gpus", "speeds"),
    [
        ("nvidia-smi-other/nvlink-status-a100.txt", 8, [25] * 12),
        ("nvidia-smi-multi/h100-590.txt", 1, [26.562] * 18),
        ("nvidia-smi-multi/h200-590.txt", 1, [26.562] * 18),
        ("nvidia-smi-multi/l40s-595.txt", 1, []),
    ],
)
def test_nvlink_status(file, gpus, speeds):
    text = (
        reference(file).read_text().rpartition("$ nvidia-smi nvlink -s\n")[2].partition("\n\n#")[0]
    )
    assert nvidia_smi.parse_nvlinks(text) == dict.fromkeys(range(gpus), speeds)


def test_rocm_smi():
    report = rocm_smi.parse_report(reference("rocm-smi/mi100-rocm602.json").read_text())
    assert (report.driver, len(report.gpus)) == ("6.3.6", 4)
    assert report.gpus[0] == rocm_smi.Gpu(
        "0000:83:00.0", "Arcturus GL-XL [Instinct MI100]", 32752, "113-D3431401-101"
    )


def test_lspci():
    devices = lspci.parse_devices(reference("lspci/a100-nn.txt").read_text())
    assert len(devices) == 31
    assert [(d.kind, d.acs) for d in devices if d.ids == "10de:20b2"] == [("0302", None)] * 8


@pytest.mark.parametrize(
    ("file", "size", "system"), [("raid0", 7.68e12, "sda"), ("lvm", 960e9, "vda")]
)
def test_lsblk(file, size, system):
    text = reference(f"lsblk/{file}.json").read_text()
    assert [d.path for d in lsblk.parse_disks(text) if d.holds_system] == [f"/dev/{system}"]
    facts = Facts({"commands": {"lsblk": {"status": 0, "out": text}}, "files": {}})
    chosen = disks.choose(Cache((), "/cache", (), size=size, kind="nvme", count=8), facts)
    if file == "raid0":  # as a DGX is delivered; the role erases it only with --wipe-disks
        assert sorted(chosen.paths) == [f"/dev/nvme{n}n1" for n in range(8)]
    else:
        assert (chosen.paths, chosen.shortfall.count("lvm)")) == ((), 8)


def test_an_h100_servers_sysfs():
    with tarfile.open(reference("sysfs-infiniband/h100-9hca.tar.gz")) as archive:
        files = {
            f"/sys/class/infiniband/{member.name}": archive.extractfile(member).read().decode()
            for member in archive
            if member.isfile()
        }

    def ports(devices):
        own = {"like": "dgx-h100", "compute": {"devices": [f"mlx5_{n}" for n in devices]}}
        plan = plan_of(
            fleet(cluster({"gpu": gpus(1, "own")}, INFINIBAND), catalog={"servers": {"own": own}})
        )
        state = node_state(plan.clusters["a"], plan.clusters["a"].nodes[0])
        (check,) = checks_for(state, "rdma-port")
        return [
            (fault.subject, fault.found) for fault in check.faults(state, Facts({"files": files}))
        ]

    assert ports([0, 1, 4, 5, 6, 7, 8, 9]) == []
    assert ports([0, 3, 4, 5, 6, 7, 8, "bond_0"]) == [
        ("mlx5_3", "no such device"),
        ("mlx5_bond_0 rate", "200 Gb/sec"),
        ("mlx5_bond_0 mode", "Ethernet"),
    ]
