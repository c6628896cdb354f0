"""Each check, against facts written here in the tools' formats."""

import copy
import json

import pytest

from rackwright.conformance.check import all_checks, checks_for
from rackwright.conformance.facts import Facts
from rackwright.plan.node_state import node_state

from support import CONTROL, ROCE, gpus, planned

DISKS = "/dev/disk/by-id/nvme-X*"
PLAN = planned({"control": CONTROL, "gpu": gpus(2, cache={"disks": DISKS})}, ROCE)
STATE = node_state(PLAN, PLAN.nodes[1])
RUNNING = "ActiveState=active\nUnitFileState=enabled\n"
PORT = "/sys/class/infiniband/mlx5_3/ports/1"


def healthy():
    gpu = (
        '<gpu id="0000:{}:00.0"><product_name>NVIDIA H100 80GB HBM3</product_name>'
        "<persistence_mode>Enabled</persistence_mode></gpu>"
    )
    links, routes, rules = [], [], []
    files = {f"/proc/sys/{k.replace('.', '/')}": f"{v}\n" for k, v in STATE.sysctls.items()}
    for rail in STATE.rails:
        address = rail.address.partition("/")[0]
        info = [{"family": "inet", "local": address, "prefixlen": 31}, {"family": "inet6"}]
        links.append({"ifname": rail.interface, "operstate": "UP", "mtu": 9000, "addr_info": info})
        rules.append({"src": address, "table": str(rail.table)})
        for route in rail.routes:
            to = route.to.replace("0.0.0.0/0", "default")
            routes.append(
                {"dst": to, "gateway": route.via, "dev": rail.interface, "table": str(route.table)}
            )
        port = f"/sys/class/infiniband/{rail.device}/ports/1"
        files |= {f"{port}/state": "4: ACTIVE\n", f"{port}/rate": "400 Gb/sec (4X NDR)\n"}
        files[f"{port}/link_layer"] = "Ethernet\n"
    node = {
        "metadata": {"labels": STATE.kubernetes.labels},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3"},
            "allocatable": {"nvidia.com/gpu": "8"},
        },
    }
    outputs = {
        "nvidia-smi": "<nvidia_smi_log><driver_version>580.178.04</driver_version>"
        + "".join(map(gpu.format, range(8)))
        + "</nvidia_smi_log>",
        "nv-fabricmanager": "Fabric Manager version is : 580.178.04\n",
        "ip address": json.dumps(links),
        "ip route": json.dumps(routes),
        "ip rule": json.dumps(rules),
        "kubectl": json.dumps(node),
    } | dict.fromkeys(("nvidia-fabricmanager", "roce-qos", "containerd", "kubelet"), RUNNING)
    files |= {
        "/etc/nccl.conf": "# ours\n" + "".join(f"{k}={v}\n" for k, v in STATE.nccl.items()),
        "/etc/fstab": "UUID=1 /cache/0 xfs noatime 0 0\n",
        "/proc/self/mountinfo": "40 30 259:1 / /cache/0 rw shared:9 - xfs /dev/nvme4n1 rw\n",
    }
    return {
        "hostname": "a-gpu-001.example.com",
        "commands": {name: {"status": 0, "out": out, "err": ""} for name, out in outputs.items()},
        "files": files,
        "links": {DISKS: ["/dev/nvme4n1"]},
    }


def faults(gathered):
    return [fault for check in checks_for(STATE) for fault in check.faults(STATE, Facts(gathered))]


DRIFT = [
    ("hostname", "hostname", "a-gpu-001", "a-gpu-002", "a-gpu-002"),
    ("sysctl", "/proc/sys/net/ipv4/conf/all/rp_filter", "2", "1", "1"),
    ("gpu-driver", "nvidia-smi", "580.178.04", "580.95.05", "580.95.05"),
    ("gpu-driver", "nvidia-smi", "Enabled", "Disabled", "off"),
    ("gpu-inventory", "nvidia-smi", "NVIDIA H100 80GB HBM3", "Graphics Device", "Graphics Device"),
    ("fabric-manager", "nv-fabricmanager", "178.04", "178.03", "580.178.03"),
    ("fabric-manager", "nvidia-fabricmanager", "=active", "=failed", "failed"),
    ("rail-mtu", "ip address", "9000", "1500", "1500"),
    ("rail-link", "ip address", '"UP"', '"DOWN"', "DOWN"),
    ("rail-address", "ip address", '"prefixlen": 31', '"prefixlen": 24', "10.0.0.1/24"),
    ("rail-routes", "ip rule", '"101"', '"254"', "table 254"),
    ("rail-routes", "ip route", '"default"', '"10.9.9.9"', "nothing"),
    ("rdma-port", f"{PORT}/state", "4: ACTIVE", "1: DOWN", "DOWN"),
    ("rdma-port", f"{PORT}/rate", "400", "100", "100 Gb/sec"),
    ("rdma-port", f"{PORT}/link_layer", "Ethernet", "InfiniBand", "InfiniBand"),
    ("roce-qos", "roce-qos", "=enabled", "=disabled", "disabled"),
    ("nccl", "/etc/nccl.conf", "# ours", "NCCL_IB_GID_INDEX=3", "3"),
    ("nccl", "/etc/nccl.conf", "# ours", "NCCL_IB_TC=0", "0"),
    ("cache-mount", "/proc/self/mountinfo", "/cache/0", "/mnt", "not mounted"),
    ("cache-mount", "/proc/self/mountinfo", "nvme4n1", "sda", "/dev/sda"),
    ("cache-mount", "/etc/fstab", "UUID=1", "/dev/nvme4n1", "/dev/nvme4n1"),
    ("runtime", "kubelet", "=active", "=activating", "activating"),
    ("kubernetes-node", "kubectl", '"True"', '"Unknown"', "Unknown"),
    ("kubernetes-node", "kubectl", "v1.34.3", "v1.33.1", "v1.33.1"),
    ("kubernetes-devices", "kubectl", '"8"', '"7"', "7"),
]


def test_a_healthy_node_has_no_fault():
    assert faults(healthy()) == []


@pytest.mark.parametrize(("check", "where", "good", "bad", "found"), DRIFT)
def test_drift_is_caught_by_its_own_check_alone(check, where, good, bad, found):
    gathered = copy.deepcopy(healthy())
    holder, key = (gathered["files"], where) if where[0] == "/" else (gathered, where)
    if where in gathered["commands"]:
        holder, key = gathered["commands"][where], "out"
    holder[key] = holder[key].replace(good, bad, 1)
    assert [(fault.check, fault.found) for fault in faults(gathered)] == [(check, found)]


def test_every_check_is_shown_to_fail():
    assert {check.name for check in all_checks()} == {row[0] for row in DRIFT}


def test_an_unreachable_node_fails_every_check():
    facts = Facts.unreachable("no route")
    assert all(check.faults(STATE, facts) for check in checks_for(STATE))


def test_a_failing_tool_is_a_fault_in_its_own_words():
    gathered = healthy()
    gathered["commands"]["nvidia-smi"] = {"status": 18, "out": "Driver/library mismatch", "err": ""}
    assert {f.found for f in faults(gathered)} == {"nvidia-smi: Driver/library mismatch"}


def test_a_node_is_not_held_to_hardware_that_it_lacks():
    names = {check.name for check in checks_for(node_state(PLAN, PLAN.nodes[0]))}
    assert names == {"hostname", "sysctl", "runtime", "kubernetes-node"}
