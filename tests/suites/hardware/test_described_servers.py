"""A DGX B200 and Supermicro's HGX H100 as they are delivered, cabled to a RoCE fabric.

The catalogue has no entry for the Supermicro, and the spec names none of its ports.
"""

import pytest
import yaml

from rackwright.lab.hardware.description import description

from lab_support import SPEC, lab_spec

B200, HGX = "lab-b200-001", "lab-hgx-001"
MODELS = {B200: "dgx-b200", HGX: "sys-821ge-tnhr"}
AS_A_VETH = {"compute": {"speed": "10G"}, "storage": {"speed": "10G"}}


@pytest.fixture(scope="module")
def lab(workspaces):
    spec, cluster = lab_spec()
    spec["catalog"]["servers"] = {
        "dgx-b200": AS_A_VETH,
        "sys-821ge-tnhr": {"like": "h800-8x", "accelerator": "h100-sxm"} | AS_A_VETH,
    }
    spec["catalog"]["switches"]["lab-switch"]["ports"] = 16
    cluster["pools"] = {
        name.split("-")[1]: {"server": model, "count": 1} for name, model in MODELS.items()
    }
    for fabric in ("compute", "storage"):
        cluster["fabrics"][fabric] = {"type": "roce", "switch": "lab-switch", "tiers": 1}
    del cluster["storage"]
    workspace = workspaces(yaml.safe_dump(spec, sort_keys=False))
    workspace.run("lab", "up", SPEC)
    workspace.delivered = {name: modes(workspace, name) for name in MODELS}
    workspace.arguments = workspace.on(HGX, "cat /proc/cmdline")
    workspace.stages = workspace.up("--mitogen")
    return workspace


def modes(lab, node):
    """Of each RDMA port, by its PCI address."""
    said = lab.on(node, "cd /sys/bus/pci/devices; grep . */infiniband/*/ports/1/link_layer")
    return {line.split("/")[0]: line.split(":")[-1].lower() for line in said.splitlines()}


def test_one_up_ends_in_a_clean_verify(lab):
    assert lab.stages["cabling"]["figures"] == {"cables": 20, "faults": 0}
    assert lab.stages["verify"]["figures"]["faults"] == []
    assert lab.bringup("--full")["changed"] == {}


@pytest.mark.parametrize("node", MODELS)
def test_the_fabrics_ports_become_ethernet_and_no_other_port_changes(lab, node):
    ports = description(MODELS[node]).ports
    cabled = [port.address for port in ports if port.use in ("compute", "storage")]
    assert {lab.delivered[node][address] for address in cabled} == {"infiniband"}
    assert modes(lab, node) == lab.delivered[node] | dict.fromkeys(cabled, "ethernet")


def test_a_stock_system_is_rebooted_into_iommu_passthrough(lab):
    assert "iommu=pt" not in lab.arguments
    groups = lab.on(HGX, "cat /sys/bus/pci/devices/*/iommu_group/type")
    assert set(groups.split()) == {"identity"}
