"""Healthy accelerators in other modes pass, and broken ones are told from unreadable ones."""

import json
import re
from dataclasses import replace

import pytest
from node_states import states

from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.agent.parsers import npu_smi

from node_facts import healthy
from node_facts.accelerators import npu_status
from support import reference


class Node:
    def __init__(self, pool, **gpus):
        self.gathered, state = healthy(states()[pool]), states()[pool]
        self.state = replace(state, gpus=replace(state.gpus, **gpus))

    def out(self, command):
        return self.gathered["commands"][command]["out"]

    def says(self, command, out, status=0, err=""):
        out = out if isinstance(out, str) else json.dumps(out)
        self.gathered["commands"][command] = {"status": status, "out": out, "err": err}
        return self

    def edit(self, command, pattern, new, count=0):
        text, made = re.subn(pattern, new, self.out(command), count=count, flags=re.S)
        assert made
        return self.says(command, text)

    def offers(self, resources, labels=()):
        node = json.loads(self.out("kubectl"))
        node["status"]["allocatable"] = resources | {"rdma/compute": "63"}
        node["metadata"]["labels"].update(labels)
        return self.says("kubectl", node)

    def faults(self, *prefixes):
        checks = [check for prefix in prefixes for check in checks_for(self.state, prefix)]
        assert checks
        return [f for check in checks for f in check.faults(self.state, Facts(self.gathered))]

    def verdict(self, *prefixes):
        faults = self.faults(*prefixes)
        return "passes" if not faults else "unknown" if all(f.unknown for f in faults) else "broken"


@pytest.mark.parametrize(
    ("pattern", "new", "count", "verdict"),
    [
        ("26.562", "25", 0, "passes"),
        ("26.562", "13.281", 0, "broken"),
        ("\t Link 17: 26.562 GB/s\n", "", 1, "broken"),
        (
            "(\t Link[^\n]*\n)+",
            "NVML: Unable to retrieve NVLink information as all links are inActive\n",
            1,
            "broken",
        ),
        ("(\t Link[^\n]*\n)+", "", 1, "unknown"),
        ("(\t Link[^\n]*\n)+", "Device does not have or support Nvlink\n", 1, "unknown"),
        (
            "(\t Link[^\n]*\n)+",
            "Nvlink queries are not supported for Devices in MIG mode\n",
            1,
            "unknown",
        ),
        ("GPU 1:.*", "", 1, "unknown"),
        ("GB/s", "GiB/s", 0, "unknown"),
    ],
)
def test_nvlinks(pattern, new, count, verdict):
    assert Node("gpu").edit("nvlink", pattern, new, count).verdict("gpu-nvlink") == verdict


def test_a_b200s_links_at_an_h100s_speed_are_slow():
    assert Node("b200").edit("nvlink", "53.125", "26.562").verdict("gpu-nvlink") == "broken"


def test_links_that_sleep_are_up_and_hide_none_that_is_down():
    idle = Node("b200").edit("nvlink", "53.125 GB/s", "Sleep")
    assert idle.verdict("gpu-nvlink") == "passes"
    assert idle.edit("nvlink", "Sleep", "<inactive>", 1).verdict("gpu-nvlink") == "broken"


def test_without_the_catalogues_word_the_peers_say_what_a_model_shows():
    usual = Node("gpu", nvlink_speed=None, ecc=None)
    odd = Node("gpu", nvlink_speed=None, ecc=None).edit("nvlink", "26.562", "13.281")
    odd.edit("nvidia-smi", "ecc>Enabled", "ecc>N/A")
    pool = [(node.state, Facts(node.gathered)) for node in (odd, usual, usual)]
    for name, found in (("gpu-nvlink", "13.281 GB/s"), ("gpu-ecc", "not supported")):
        (check,) = checks_for(odd.state, name)
        assert {f.found for f in check.faults(*pool[0], lambda c=check: c.census(pool))} == {found}


@pytest.mark.parametrize(
    ("check", "pattern", "new", "verdict"),
    [
        ("gpu-ecc", "ecc>Enabled", "ecc>N/A", "unknown"),
        (
            "gpu-ecc",
            "ecc>Enabled(.*?)dram_uncorrectable>0",
            r"ecc>N/A\1dram_uncorrectable>4",
            "broken",
        ),
        (
            "gpu-ecc",
            "parity>0(.*?)dram_uncorrectable>0",
            r"parity>?\1dram_uncorrectable>4",
            "broken",
        ),
        ("gpu-ecc", "dram_uncorrectable>0", "dram_uncorrectable>Unknown Error", "unknown"),
        ("gpu-ecc", "dram_uncorrectable", "hbm_uncorrectable", "unknown"),
        ("gpu-remap", "remapped_row_pending", "pending_rows", "unknown"),
        ("gpu-remap", "row_failure>No", "row_failure>N/A", "unknown"),
        ("gpu-remap", "action>None", "action>Insufficient Permissions", "unknown"),
        ("gpu-remap", "row_pending>No", "row_pending>GPU requires reset", "broken"),
        ("gpu-pcie", "current_link_width>16x", "current_link_width>N/A", "unknown"),
        ("fabric-manager", "<fabric>.*?</fabric>", "", "unknown"),
        ("fabric-manager", "Success", "Insufficient Resources", "broken"),
        ("gpu-inventory", "NVIDIA H100 80GB HBM3", "Unknown Error", "unknown"),
        ("gpu-inventory", "NVIDIA H100 80GB HBM3", "GPU is lost", "broken"),
        ("gpu-inventory", "</gpu>.*</gpu>", "</gpu>", "broken"),
        ("gpu-inventory", r"gpu\b", "device", "unknown"),
        ("gpu-inventory", "^", "WARNING: a note from the driver\n", "passes"),
        (
            "gpu-inventory",
            "^",
            "Unable to determine the device handle for GPU3: Unknown Error\n",
            "broken",
        ),
    ],
)
def test_nvidias_report(check, pattern, new, verdict):
    assert Node("gpu").edit("nvidia-smi", pattern, new).verdict(check) == verdict


@pytest.mark.parametrize(("status", "verdict"), [(15, "broken"), (9, "broken"), (2, "unknown")])
def test_nvidia_smis_exit_status_says_whose_fault_it_is(status, verdict):
    assert Node("gpu").says("nvidia-smi", "", status).verdict("gpu-inventory") == verdict


@pytest.mark.parametrize(
    ("capture", "repair", "verdict"),
    [
        ("t4-515", "page-retirement", "passes"),
        ("t4-515", "row-remapping", "unknown"),
        ("a100-sxm4-mig-535", "row-remapping", "passes"),
    ],
)
def test_real_reports_show_what_the_catalogue_asks_of_them(capture, repair, verdict):
    text = reference(f"nvidia-smi-xml/{capture}.xml").read_text()
    node = Node("gpu", memory_repair=repair).says("nvidia-smi", text)
    assert node.verdict("gpu-remap", "gpu-ecc") == verdict


@pytest.mark.parametrize(
    ("pattern", "new", "verdict"),
    [
        (', "[^}]*', "", "unknown"),
        ("a right result", "closed to work", "unknown"),
        ("a right result", "cuInit: crashed with status -9", "unknown"),
        ("a right result", "cuInit: crashed with status -11", "broken"),
    ],
)
def test_cuda_must_have_been_tried_on_each_gpu(pattern, new, verdict):
    assert Node("gpu").edit("cuda", pattern, new, 1).verdict("gpu-cuda") == verdict


def in_mig_mode(pool, links):
    instances = f"<mig_devices>{'<mig_device/>' * 7}</mig_devices>"
    return (
        Node(pool)
        .edit(
            "nvidia-smi",
            "Disabled</current_mig></mig_mode>",
            f"Enabled</current_mig></mig_mode>{instances}",
        )
        .edit(
            "nvidia-smi", "<remapped_rows>.*?</remapped_rows>", "<remapped_rows>N/A</remapped_rows>"
        )
        .edit("nvlink", "(\t Link[^\n]*\n)+", links)
    )


@pytest.mark.parametrize(
    "links",
    ["Nvlink queries are not supported for Devices in MIG mode\n", "\t Link 0: <inactive>\n", ""],
)
def test_a_node_in_mig_mode_passes(links):
    assert in_mig_mode("gpu", links).faults("") == []


def partitioned(address):
    """Eight GPUs in CPX mode. Only a GPU's first partition gives its name and VBIOS."""
    node = Node("amd")
    whole = json.loads(node.out("rocm-smi"))
    cards = {"system": whole.pop("system")}
    for gpu in whole.values():
        for n in range(8):
            silent = {
                "Card Series": "N/A",
                "VBIOS version": "N/A",
                "PCI Bus": address(gpu["PCI Bus"], n),
            }
            cards[f"card{len(cards) - 1}"] = (
                gpu | {"VRAM Total Memory (B)": str(24 << 30)} | (silent if n else {})
            )
    return node.says("rocm-smi", cards)


@pytest.mark.parametrize("address", [lambda bus, n: bus, lambda bus, n: f"{bus[:-1]}{n}"])
def test_amds_partitions_are_not_counted_as_gpus(address):
    node = partitioned(address)
    assert node.faults("amd-") == []
    node.edit("rocm-smi", ', "card56".*', "}")
    assert [(f.found, f.unknown) for f in node.faults("amd-inventory")] == [("7", False)]


@pytest.mark.parametrize(
    ("resources", "verdict"),
    [
        ({"nvidia.com/gpu": "56"}, "passes"),
        ({"nvidia.com/gpu": "0", "nvidia.com/mig-1g.10gb": "56"}, "passes"),
        ({"nvidia.com/mig-1g.10gb": "49"}, "broken"),
        ({"amd.com/gpu": "64"}, "passes"),
        ({"amd.com/cpx_nps4": "64"}, "passes"),
        ({"amd.com/gpu": "56"}, "broken"),
    ],
)
def test_kubernetes_offers_every_partition(resources, verdict):
    node = partitioned(lambda bus, n: bus) if "amd" in str(resources) else in_mig_mode("cloud", "")
    node.state = replace(node.state, adopted=True, address="")
    assert node.offers(resources).verdict("kubernetes-devices") == verdict


def test_an_adopted_clusters_gpus_may_be_shared():
    node = Node("cloud").offers({"nvidia.com/gpu": "32"})
    assert node.verdict("kubernetes-devices") == "broken"
    node.offers({"nvidia.com/gpu": "32"}, {"nvidia.com/gpu.replicas": "4"})
    assert node.verdict("kubernetes-devices") == "passes"


def test_an_amd_driver_that_is_down_is_a_fault_though_rocm_smi_exits_0():
    said = "ERROR:root:Driver not initialized (amdgpu not found in modules)"
    assert Node("amd").says("rocm-smi", "", 0, said).verdict("amd-inventory") == "broken"


@pytest.mark.parametrize(
    ("pattern", "new", "verdict"),
    [
        ("ce: 0", "ce: 9", "passes"),
        (r"(\w+)_err_count", r"aca_\1", "passes"),
        ("gfx_err_count:ue: 0", "aca_gfx:ue: 1", "broken"),
        ("[uc]e: 0", "Query currently inaccessible", "unknown"),
        ("0000:7a.*", "", "unknown"),
    ],
)
def test_amds_error_counters(pattern, new, verdict):
    assert Node("amd").edit("amdgpu ras", pattern, new).verdict("amd-ecc") == verdict


def test_a_virtual_function_need_not_count_errors():
    node = Node("amd").says("amdgpu ras", "", 2).edit("rocm-smi", "MI300X", "MI300X VF")
    assert node.faults("amd-") == []


@pytest.mark.parametrize(
    ("heading", "rows", "chips"),
    [
        (
            "NPU ID  Chip ID  Chip Logic ID  Chip Name",
            "{n} 0 {n} Ascend 910B2|{n} 1 - Mcu",
            ["910B2"],
        ),
        (
            "NPU ID  Chip ID  Chip Logic ID  Chip Phy-ID  Chip Name",
            "{n} 0 {n} {n} Ascend910|{n} 1 {n} {n} Ascend910|{n} 2 - - Mcu",
            ["910", "910"],
        ),
        ("NPU ID  Slot ID  Chip ID  Chip Phy-ID  Chip Name", "{n} 9 0 {n} Ascend950PR", ["950PR"]),
    ],
)
def test_each_generation_of_npu_smis_map(heading, rows, chips):
    lines = [heading, *(row for n in range(4) for row in rows.format(n=n).split("|"))]
    found = npu_smi.parse_map("".join(f"\t{line}\n" for line in lines))
    assert [(chip.npu, chip.model) for chip in found.chips] == [
        (str(n), model) for n in range(4) for model in chips
    ]
    assert found.unread == ()


def test_a_row_of_the_map_that_is_not_understood_is_not_a_lost_npu():
    assert (
        Node("npu").edit("npu-smi", "Ascend 910B3", "busy", 1).verdict("npu-inventory") == "unknown"
    )
    down = Node("npu").says("npu-smi", "dcmi module initialize failed. ret is -8005", 187)
    assert down.verdict("npu-inventory") == "broken"


def test_an_npu_that_a_container_holds_is_not_broken():
    said = "dcmi model initialized failed, because the device is used. ret is -8020\n"
    busy = Node("npu").says("npu-smi", said, 1).says("npu-smi info", said, 1)
    assert busy.verdict("npu-inventory", "npu-health") == "unknown"


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        (["Warning"], "passes"),
        (["Alarm"], "broken"),
        (["UNKNOWN"], "broken"),
        (["NA"], "unknown"),
        ([], "unknown"),
    ],
)
def test_an_ascends_own_alarm(last, verdict):
    node = Node("npu").says("npu-smi info", npu_status(["OK"] * 7 + last))
    assert node.verdict("npu-health") == verdict


def test_a_port_that_cannot_be_read_hides_no_other():
    node = (
        Node("npu").says("hccn_tool -link 0", "busy").says("hccn_tool -link 1", "link status: DOWN")
    )
    assert [(f.found, f.unknown) for f in node.faults("npu-link")] == [
        ("busy", True),
        ("DOWN", False),
    ]
