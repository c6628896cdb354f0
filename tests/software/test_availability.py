"""Drivers that cannot be had, or cannot work, are refused by `check` or in pre-flight."""

import json

import pytest

from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.plan.nodes.state import pool_states

from support import INFINIBAND, cluster, fleet, gpus, planned

DEBIAN = {"source": "debian", "driver": "550.163.01"}


@pytest.fixture
def errors(rackwright, spec):
    def check(server, software, expect, **more):
        design = cluster({"gpu": gpus(1, server)}, INFINIBAND, software=software, **more)
        said = rackwright("check", spec(fleet(design)), "--json", expect=expect).out
        return [f["message"] for f in json.loads(said)["findings"] if f["severity"] == "error"]

    return check


@pytest.mark.parametrize(
    ("server", "software", "said"),
    [
        ("dgx-b200", {"nvidia": {"modules": "proprietary"}}, "proprietary modules do not support"),
        ("dgx-h100", {"nvidia": {"modules": "proprietary", "storage": True}}, "the open modules"),
        ("v100-sxm2-8x", {"nvidia": {"storage": True}}, "GPUDirect Storage needs the open"),
        ("dgx-h100", {"os": "debian-13", "nvidia": {"driver": "580.178.04"}}, "590 or newer"),
        ("v100-sxm2-8x", {"os": "debian-13"}, "have dropped the Tesla V100"),
        ("dgx-h100", {"os": "debian-13", "rdma": {"stack": "doca", "doca": "2.9.3"}}, "3.2.1"),
        ("mi300x-8x", {"os": "debian-13", "amd": {"driver": "6.4.4"}}, "30.10.2 or newer"),
        ("mi300x-8x", {"os": "debian-13", "amd": {"rocm": "6.4.4"}}, "7.0.2 or newer"),
        ("dgx-h100", {"os": "debian-13", "nvidia": DEBIAN}, "Debian has no Fabric Manager"),
    ],
)
def test_check_refuses(errors, server, software, said):
    (message,) = errors(server, software, 1)
    assert said in message


@pytest.mark.parametrize(
    ("server", "software"),
    [
        ("dgx-h100", {"nvidia": {"modules": "proprietary"}}),
        ("dgx-b200", {"os": "debian-13", "rdma": {"stack": "doca"}}),
        ("mi300x-8x", {"os": "debian-13"}),
        ("v100-sxm2-8x", {"os": "debian-13", "nvidia": DEBIAN}),
        ("dgx-h100", {"os": "debian-13", "nvidia": {"driver": "580.178.04"}, "repositories": {}}),
    ],
)
def test_check_accepts(errors, server, software):
    assert errors(server, software, 0) == []


@pytest.mark.parametrize(
    ("software", "said"),
    [
        ({"os": "ubuntu-24.04", "nvidia": DEBIAN}, "need Debian"),
        ({"os": "debian-12", "nvidia": {"source": "debian"}}, "no default version"),
    ],
)
def test_debians_driver_needs_debian_and_a_version(rackwright, spec, software, said):
    assert said in rackwright("check", spec(fleet(cluster(1, software=software))), expect=2).err


def test_network_boot_may_not_install_a_kernel_that_cannot_drive_the_gpus(errors):
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
    boot = {"server": "192.0.2.1", "public_key": key, "source": "https://example.com/a.iso"}
    more = {"boot": boot, "access": {"known_hosts": "k"}}
    (message,) = errors("dgx-b200", {"os": "ubuntu-22.04"}, 1, **more)
    assert "needs Linux 5.17" in message
    assert not errors("dgx-b200", {"os": "ubuntu-24.04"}, 0, **more)


def test_the_defaults_of_debian_13_do_not_count_as_stated():
    software = planned(1, software={"os": "debian-13", "amd": {"rocm": "7.1"}}).spec.software
    assert (software.nvidia.driver, software.nvidia.model_fields_set) == ("595.91.07", set())
    assert (software.amd.driver, software.amd.rocm) == ("30.10.2", "7.1")


def preflight(server, system, kernel, headers="installed"):
    state = pool_states(planned({"gpu": gpus(1, server)}, None))["gpu"]
    release = "ID={}\nVERSION_ID={}\n".format(*system.split())
    facts = Facts(
        {
            "files": {"/etc/os-release": release, "/proc/sys/kernel/osrelease": f"{kernel}\n"},
            "commands": {"kernel headers": {"status": 0, "out": headers}},
        }
    )
    chosen = [check for check in checks_for(state, "driver-") if "preflight" in check.roles]
    return " ".join(fault.detail for check in chosen for fault in check.faults(state, facts))


def test_a_b200_is_refused_on_an_old_kernel_with_the_cure():
    assert "linux-generic-hwe-22.04" in preflight("dgx-b200", "ubuntu 22.04", "5.15.0-160-generic")
    assert not preflight("dgx-b200", "ubuntu 22.04", "6.8.0-85-generic")
    assert not preflight("dgx-b200", "rhel 9.6", "5.14.0-570.12.1.el9_6.x86_64")
    assert not preflight("dgx-h100", "ubuntu 22.04", "5.15.0-160-generic")


@pytest.mark.parametrize(
    ("system", "kernel", "listed", "refused"),
    [
        ("debian 12", "6.1.0-18-amd64", "linux-headers-amd64 linux-headers-6.1.0-50-amd64", True),
        (
            "debian 12",
            "6.1.0-47-amd64",
            "linux-headers-6.1.0-47-amd64 linux-headers-6.1.0-50-amd64",
            False,
        ),
        ("debian 12", "6.1.0-59-amd64", "linux-headers-6.1.0-50-amd64", False),
        ("centos 9", "5.14.0-503.el9.x86_64", "kernel-devel-5.14.0-648.el9.x86_64", True),
        (
            "rocky 9.4",
            "5.14.0-427.13.1.el9_4.x86_64",
            "kernel-devel-5.14.0-611.5.1.el9_7.x86_64",
            False,
        ),
    ],
)
def test_a_kernel_whose_headers_are_gone_is_refused(system, kernel, listed, refused):
    said = preflight("dgx-h100", system, kernel, f"listed {listed}")
    assert ("install the newest kernel and reboot" in said) == refused
