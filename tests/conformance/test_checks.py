"""Each check, against facts written in the tools' formats."""

from dataclasses import replace
from functools import cache

import pytest

from rackwright.conformance.check import all_checks, checks_for
from rackwright.conformance.facts import Facts
from rackwright.plan.node_state import adopted_state, node_state, pool_states

from healthy_node import DMI, healthy
from stores import community
from support import CONTROL, INFINIBAND, ROCE, gpus, plan_of, planned

NIC = "/sys/class/infiniband/mlx5_3"


@cache
def states():
    first = {"nodes": [{"name": "a-gpu-001", "serial": "s1"}], "taints": "team=a:NoSchedule"}
    pools = {
        "control": CONTROL,
        "gpu": gpus(2, cache={"raid": True}, **first),
        "amd": gpus(1, "mi300x-8x"),
        "npu": gpus(1, "ascend-910b-8x"),
    }
    ascend = {"driver": "24.1.0", "url": "https://example.com/a.run", "sha256": "0" * 64}
    roce = planned(
        pools,
        ROCE | {"vfs": 4},
        software={"nvidia": {"storage": True}, "ascend": ascend},
        health={},
    )
    managed = planned(
        {"b200": gpus(40, "dgx-b200")}, INFINIBAND | {"subnet_managers": "a-b200-001"}
    )
    found = {n.pool: node_state(plan, n) for plan in (roce, managed) for n in reversed(plan.nodes)}
    cloud = planned({"gpu": gpus(1)}, None, adopt={"kubeconfig": "k"})
    stored = plan_of(community()).clusters["a"]
    found["client"] = replace(found["gpu"], storage=pool_states(stored)["gpu"].storage)
    return found | {"cloud": adopted_state(cloud, "gpu", "n1")}


def faults(state, gathered, peers=2):
    pool = [(state, Facts(gathered)), *[(state, Facts(healthy(state)))] * peers]
    return [
        fault
        for check in checks_for(state)
        for fault in check.faults(state, Facts(gathered), lambda check=check: check.census(pool))
    ]


def edited(state, where, good, bad):
    gathered = healthy(state)
    if where in gathered["commands"]:
        holder, key = gathered["commands"][where], "out"
    else:
        holder, key = (
            next(h for h in (gathered["files"], gathered["links"], gathered) if where in h),
            where,
        )
    if isinstance(holder[key], list):
        holder[key] = bad
    else:
        assert good in holder[key]
        holder[key] = holder[key].replace(good, bad, 1)
    return gathered


DRIFT = {
    "gpu": [
        ("os", "/etc/os-release", "9.6", "8.10", "rocky-8"),
        ("serial", f"{DMI}/product_serial", "S1", "S2", "S2"),
        ("health-agent", "rackwright-health", "=active", "=failed", "failed"),
        ("root-space", "df", "800G", "3G", "3 GiB"),
        ("hostname", "hostname", "a-gpu-001", "a-gpu-002", "a-gpu-002"),
        ("sysctl", "/proc/sys/kernel/numa_balancing", "0", "1", "1"),
        ("kernel", "/proc/sys/kernel/osrelease", "570", "503", "5.14.0-503"),
        ("bios", f"{DMI}/bios_version", "1.1.3", "1.0.7", "1.0.7"),
        ("clock", "clock", None, [130, 131], "30 s ahead"),
        ("clock", "clock", None, [90, 91], "10 s behind"),
        ("time-sync", "chronyc", "Normal", "Not synchronised", "Not synchronised"),
        ("ssh", "sshd", "passwordauthentication no", "passwordauthentication yes", "yes"),
        ("selinux", "/sys/fs/selinux/enforce", "1", "0", "permissive"),
        ("selinux", "/etc/selinux/config", "=enforcing", "=permissive", "permissive"),
        ("audit", "auditctl", "rackwright-sudo", "other", "nothing"),
        ("managed-files", "sha256sum", "", "/etc/x: FAILED\n", "edited"),
        ("management-bond", "ip links", '"num_ports": 2', '"num_ports": 1', "1"),
        ("management-bond", "ip links", "44:38:39:ff", "00:00:00:00", "silent"),
        ("management-bond", "ip links", "802.3ad", "active-backup", "active-backup"),
        ("gpu-driver", "nvidia-smi", "580.178.04", "580.95.05", "580.95.05"),
        ("gpu-driver", "/proc/driver/nvidia/version", "Open ", "", "proprietary"),
        ("gpu-persistence", "nvidia-smi", "mode>Enabled", "mode>Disabled", "off"),
        (
            "gpu-inventory",
            "nvidia-smi",
            "NVIDIA H100 80GB HBM3",
            "Graphics Device",
            "Graphics Device",
        ),
        ("gpu-memory", "nvidia-smi", "81559", "40960", "40960 MiB"),
        ("gpu-vbios", "nvidia-smi", "96.00.1", "96.00.0", "96.00.0, 96.00.1"),
        ("gpu-pcie", "nvidia-smi", "current_link_width>16x", "current_link_width>8x", "8x"),
        ("gpu-ecc", "nvidia-smi", "parity>0", "parity>3", "3"),
        ("gpu-ecc", "nvidia-smi", "exceeded>No", "exceeded>Yes", "Yes"),
        ("gpu-remap", "nvidia-smi", "pending>No", "pending>Unknown Error", "Unknown Error"),
        ("gpu-remap", "nvidia-smi", "action>None", "action>Reset", "Reset"),
        ("gpu-nvlink", "nvlink", "26.562 GB/s", "<inactive>", "17"),
        ("gpu-nvlink", "nvlink", "26.562", "13.281", "17"),
        ("gpudirect", "/sys/module/nvidia_fs/version", "2.26\n", "", "not loaded"),
        ("fabric-manager", "nv-fabricmanager", "178.04", "178.03", "580.178.03"),
        ("fabric-manager", "nvidia-fabricmanager", "=active", "=failed", "failed"),
        ("fabric-manager", "nvidia-smi", "Completed", "In Progress", "In Progress, Success"),
        ("rail-mtu", "ip address", "9000", "1500", "1500"),
        ("rail-link", "ip address", '"UP"', '"DOWN", "flags": ["NO-CARRIER"]', "no carrier"),
        ("rail-address", "ip address", '"prefixlen": 31', '"prefixlen": 24', "10.0.0.1/24"),
        ("rail-routes", "ip rule", '"101"', '"254"', "table 254"),
        ("rail-routes", "ip route", '"default"', '"10.9.9.9"', "nothing"),
        ("rail-neighbour", "lldpctl", "leaf-001", "leaf-009", "a-compute-leaf-009 port swp1s0"),
        ("rdma-port", f"{NIC}/ports/1/state", "4: ACTIVE", "1: DOWN", "DOWN"),
        ("rdma-port", f"{NIC}/ports/1/rate", "400", "100", "100 Gb/sec"),
        ("rdma-port", f"{NIC}/ports/1/link_layer", "Ethernet", "InfiniBand", "InfiniBand"),
        ("rdma-names", f"{NIC}/device", None, ["/sys/devices/0000:29:00.1"], "0000:29:00.1"),
        ("rdma-gid", "gids", "RoCE v2", "IB/RoCE v1", "nothing"),
        ("nic-firmware", f"{NIC}/fw_ver", "41", "39", "28.39.1000"),
        ("nic-pcie", f"{NIC}/device/current_link_width", "16", "4", "4x"),
        ("sriov", f"{NIC}/device/sriov_numvfs", "4", "0", "0"),
        ("pcie-acs", "lspci", "SrcValid-", "SrcValid+", "1"),
        ("pcie-acs", "lspci", "ACSCtl:", "Capabilities: <access denied>", "lspci: access denied"),
        ("roce-qos", "roce-qos", "=enabled", "=disabled", "disabled"),
        ("roce-qos", "dcb app enp24s0np0", "[26, 3]", "[26, 0]", "0"),
        ("roce-qos", "dcb pfc enp24s0np0", "false", "true", "0, 3"),
        ("nccl", "/etc/nccl.conf", "# ours", "NCCL_IB_GID_INDEX=3", "3"),
        ("nccl", "/etc/nccl.conf", "# ours", "NCCL_IB_TC=0", "0"),
        ("ucx", "/etc/ucx/ucx.conf", "=106", "=0", "0"),
        ("cache-disks", "lsblk", "3840755982336", "0", "7 disks match 3.84 TB, nvme, not 8"),
        ("cache-mount", "/proc/self/mountinfo", "/cache/0", "/mnt", "not mounted"),
        ("cache-mount", "/proc/self/mountinfo", "rw,noatime", "ro,noatime", "read-only"),
        ("cache-mount", "/proc/mdstat", "nvme0n1[0] ", "", "/dev/md127"),
        ("cache-mount", "/etc/fstab", "UUID=1", "/dev/md127", "/dev/md127"),
        ("runtime", "containerd", "=active", "=activating", "activating"),
        ("kubernetes-node", "kubectl", '"True"', '"Unknown"', "Unknown"),
        ("kubernetes-node", "kubectl", "v1.34.3", "v1.33.1", "v1.33.1"),
        ("kubernetes-node", "kubectl", "NoSchedule", "NoExecute", "nothing"),
        ("kubernetes-cordon", "kubectl", "{}", '{"rackwright.io/cordoned-for": "x"}', "x"),
        ("kubernetes-devices", "kubectl", '"8"', '"7"', "7"),
    ],
    "control": [
        ("kubernetes-services", "keepalived", "=active", "=failed", "failed"),
        ("kubernetes-api", "readyz", "ok", "etcd failed", "etcd failed"),
        ("kubernetes-certificates", "openssl", "will not", "will", "less"),
    ],
    "amd": [
        ("kernel-arguments", "/proc/cmdline", "iommu=pt", "", "nothing"),
        ("amd-inventory", "rocm-smi", "MI300X", "MI300XHF", "Aqua Vanjaram [Instinct MI300XHF]"),
        ("amd-versions", "rocm-smi", "6.12.12", "6.8.5", "6.8.5"),
    ],
    "npu": [
        ("npu-inventory", "npu-smi", "Ascend 910B3", "-", "7"),
        ("npu-driver", "/usr/local/Ascend/driver/version.info", "24.1.0", "23.0.3", "23.0.3"),
        ("npu-address", "/etc/hccn.conf", "gateway_0", "other", "nothing"),
        ("npu-link", "hccn_tool -link 2", "UP", "DOWN", "DOWN"),
        ("hccl", "/etc/profile.d/hccl.sh", "104", "132", "132"),
    ],
    "b200": [
        ("subnet-manager", "opensm-compute", "=active", "=failed", "failed"),
        ("fabric-manager", "nvlsm", "4242\n", "", "stopped"),
        ("gpu-memory", "nvidia-smi", "81559", "40960", "40960 MiB"),
        (
            "rail-neighbour",
            "nodeinfo mlx5_4",
            "LocalPort:....1",
            "LocalPort:....2",
            "a-compute-leaf-001 port 2",
        ),
        ("rail-neighbour", "nodedesc mlx5_4", "leaf-001", "leaf-002", "a-compute-leaf-002 port 1"),
    ],
    "cloud": [
        ("gpu-driver", "nvidia-smi", "580.178.04", "570.86.15", "570.86.15"),
        (
            "rdma-active",
            "/sys/class/infiniband/any/ports/1/state",
            "4: ACTIVE",
            "1: DOWN",
            "0 with 0 Gb/s",
        ),
    ],
    "client": [
        ("storage-mount", "/proc/self/mountinfo", "/storage/central", "/elsewhere", "not mounted"),
        ("storage-mount", "/proc/self/mountinfo", "- lustre", "- ext4", "ext4"),
        ("storage-mount", "storage-weka", "=enabled", "=disabled", "disabled"),
        ("storage-answers", "/storage/vast", "4096", "0", "no room"),
        ("storage-cache", "/storage/central/.config", "33554432", "1", "1"),
        ("storage-cache", "/storage/central/.config", "/run/cache-0", "memory", "in memory"),
        ("storage-cache", "/storage/own/.config", "1.4.1", "1.3.0", "1.3.0"),
        ("storage-modules", "/sys/module/nvme_tcp", "", [], "not loaded"),
        ("storage-targets", "/sys/class/nvme/nvme1/state", "live", "connecting", "connecting"),
    ],
}
CASES = [(pool, *row) for pool, rows in DRIFT.items() for row in rows]


@pytest.mark.parametrize("pool", DRIFT)
def test_a_healthy_node_has_no_fault(pool):
    assert faults(states()[pool], healthy(states()[pool])) == []


@pytest.mark.parametrize(("pool", "check", "where", "good", "bad", "found"), CASES)
def test_drift_is_caught_by_its_own_check_alone(pool, check, where, good, bad, found):
    state = states()[pool]
    caught = faults(state, edited(state, where, good, bad))
    assert [(fault.check, fault.found) for fault in caught] == [(check, found)]


def test_every_check_is_shown_to_fail():
    assert {check.name for check in all_checks()} == {case[1] for case in CASES}


@pytest.mark.parametrize("pool", DRIFT)
def test_an_unreachable_node_fails_every_check(pool):
    state, facts = states()[pool], Facts.unreachable("no route")
    assert all(check.faults(state, facts) for check in checks_for(state))


@pytest.mark.parametrize("pool", DRIFT)
@pytest.mark.parametrize(
    "result", [{"status": 0, "out": "?"}, {"status": None, "out": "", "err": "hung"}]
)
def test_a_tool_that_hangs_or_babbles_is_never_a_pass(pool, result):
    state = states()[pool]
    for name in {name for check in checks_for(state) for name in check.needs(state).commands}:
        gathered = healthy(state)
        gathered["commands"][name] = result | {"err": ""}
        # Any output of pgrep is a process, and an unmanaged switch describes itself as it likes.
        excused = result["status"] == 0 and name.split()[0] in ("nvlsm", "nodedesc")
        assert excused or faults(state, gathered, peers=0), name


def test_a_failing_tool_is_a_fault_in_its_own_words():
    gathered = healthy(state := states()["gpu"])
    gathered["commands"]["nvidia-smi"] = {"status": 18, "out": "Driver/library mismatch", "err": ""}
    assert {f.found for f in faults(state, gathered)} == {"nvidia-smi: Driver/library mismatch"}


def test_the_odd_node_is_reported_and_in_a_tie_both_are():
    state = states()["gpu"]
    odd, usual = Facts(edited(state, f"{NIC}/fw_ver", "41", "39")), Facts(healthy(state))
    (check,) = checks_for(state, "nic-firmware")

    def reported(*pool):
        census = check.census((state, facts) for facts in pool)
        return [[f.expected for f in check.faults(state, facts, lambda: census)] for facts in pool]

    assert reported(odd, usual, usual) == [["28.41.1000, as on 2 of 3 peers"], [], []]
    assert all(reported(odd, usual))
    assert reported(odd) == [[]]


def test_a_node_is_held_only_to_its_own_hardware():
    assert not [
        c.name for c in checks_for(states()["control"]) if c.name.startswith(("gpu", "rdma"))
    ]
    gathered = edited(state := states()["gpu"], "lspci", "SrcValid-", "SrcValid+")
    gathered["commands"]["pcie-acs"]["out"] = "ConditionResult=no\nConditionTimestamp=Mon\n"
    gathered["files"]["/sys/class/infiniband/mlx5_1/ports/1/state"] = "1: DOWN\n"
    assert faults(state, gathered) == [], "a virtual machine keeps ACS, and an idle port is idle"

    half_width = edited(state, "nvidia-smi", "current_link_width>16x", "current_link_width>8x")
    t4 = replace(state, gpus=replace(state.gpus, pcie_width=None))
    assert faults(t4, half_width, peers=0) == []
    assert [fault.check for fault in faults(t4, half_width)] == ["gpu-pcie"]
