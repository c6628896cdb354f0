"""What kubeadm is given. The suite of the base system has kubeadm itself judge it."""

import pytest

from rackwright.plan.nodes.kubernetes import pause_image
from rackwright.plan.nodes.state import as_data, node_state

from support import CONTROL, gpus, planned
from system_support import library

INVITATION = {"token": "abcdef.0123456789abcdef", "authority": "sha256:" + "0" * 64}


def joining(pool=None, **kubernetes):
    plan = planned(
        {"control": CONTROL, "gpu": gpus(1) | (pool or {})}, software={"kubernetes": kubernetes}
    )
    nodes = [as_data(node_state(plan, node).kubernetes) for node in plan.nodes]
    return [library("kubeadm_member").join_document(node, INVITATION) for node in nodes]


def test_a_worker_registers_with_its_taints_and_a_control_node_with_kubeadms():
    control, worker = joining({"taints": ["gpu=h100:NoSchedule"]})
    assert "taints" not in control["nodeRegistration"]
    assert worker["nodeRegistration"]["taints"] == [
        {"key": "gpu", "value": "h100", "effect": "NoSchedule"}
    ]


@pytest.mark.parametrize(
    ("version", "kubelet", "ignored"),
    [
        ("1.35.0", {"failCgroupV1": False}, ["SystemVerification"]),
        ("1.35.0", {}, None),
        ("1.34.3", {"failCgroupV1": False}, None),
    ],
)
def test_kubeadm_lets_cgroup_v1_pass_only_where_the_site_asks(version, kubelet, ignored):
    for document in joining(version=version, kubelet=kubelet):
        assert document["nodeRegistration"].get("ignorePreflightErrors") == ignored


@pytest.mark.parametrize(("version", "tag"), [("1.35.0", "3.10.1"), ("1.36.8", "3.10.2")])
def test_the_sandbox_image_is_the_one_in_kubeadms_constants(version, tag):
    plan = planned({"control": CONTROL}, None, software={"kubernetes": {"version": version}})
    assert pause_image(plan).endswith(f"/pause:{tag}")
