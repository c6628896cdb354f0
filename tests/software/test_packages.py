"""Package names and sources, for each system and driver branch."""

import json

import pytest

from rackwright.agent.releases import unpublished
from rackwright.core.systems import SYSTEMS, system_of
from rackwright.plan.vendors.nvidia import nvidia_packages
from rackwright.render.software.packages import packages
from rackwright.render.software.repositories import kernel_vault, vendor_repositories

from support import CONTROL, ROCE, cluster, fleet, gpus

UBUNTU, RHEL = ("ubuntu-22.04", "ubuntu-24.04"), ("rhel-9", "rocky-9", "centos-stream-9")
VERSIONS = {570: "570.86.15", 580: "580.178.04", 595: "595.91.07", 610: "610.57.04"}
NEW = "nvidia-fabricmanager libnvidia-nscq"
NAMES = [
    (UBUNTU, [570], "{driver}-570 nvidia-fabricmanager-570 libnvidia-nscq-570"),
    (UBUNTU, [580], "{driver}-580 " + NEW),
    (UBUNTU, [595, 610], "{driver} " + NEW),
    (["debian-12"], [570], "{driver} nvidia-fabricmanager-570 libnvidia-nscq-570"),
    (["debian-12"], [580, 595, 610], "{driver} " + NEW),
    (["debian-13"], [595, 610], "{driver} " + NEW),
    (RHEL, [570], "{driver} nvidia-fabric-manager libnvidia-nscq-570"),
    (RHEL, [580, 595, 610], "{driver} " + NEW),
]
CASES = [
    (name, branch, text) for names, branches, text in NAMES for name in names for branch in branches
]


def test_every_system_has_every_branch():
    assert {case[:2] for case in CASES} == {
        (name, branch)
        for name, system in SYSTEMS.items()
        for branch, version in VERSIONS.items()
        if not any(unpublished(system, {"nvidia": version}))
    }


@pytest.mark.parametrize(("name", "branch", "text"), CASES)
@pytest.mark.parametrize(("driver", "flavour"), [("nvidia-open", "open"), ("cuda-drivers", "dkms")])
def test_nvidia(name, branch, text, driver, flavour):
    found = nvidia_packages(SYSTEMS[name], VERSIONS[branch], flavour == "open", True)
    assert found.pinned == text.format(driver=driver).split()
    if name in RHEL:
        headers = ["kernel-devel-KERNEL", "kernel-devel-matched-KERNEL", "kernel-headers"]
        assert found.first == [*headers, "dkms"]
        assert (found.stream, found.own_pin) == (f"nvidia-driver:{branch}-{flavour}", False)
    else:
        pin = [f"nvidia-driver-pinning-{VERSIONS[branch]}"] * (branch >= 580)
        assert (found.first, found.own_pin, found.stream) == (
            ["linux-headers-KERNEL", *pin],
            not pin,
            None,
        )


@pytest.mark.parametrize(
    ("facts", "folder"),
    [
        (("Ubuntu", "22.04", "x86_64"), "ubuntu2204/x86_64"),
        (("Ubuntu", "24.04", "aarch64"), "ubuntu2404/sbsa"),
        (("Debian", "12.11", "x86_64"), "debian12/x86_64"),
        (("Debian", "13.1", "x86_64"), "debian13/x86_64"),
        (("RedHat", "9.6", "x86_64"), "rhel9/x86_64"),
        (("Rocky", "9.6", "x86_64"), "rhel9/x86_64"),
        (("CentOS", "9", "x86_64"), "rhel9/x86_64"),
    ],
)
def test_every_source_and_key_can_come_from_a_mirror(facts, folder):
    vendors = {
        "nvidia": "580.178.04",
        "doca": "3.2.2",
        "amdgpu": "6.4.4",
        "rocm": "6.4.4",
        "kubernetes": "1.34.3",
    }
    found = vendor_repositories(
        system_of(*facts, "6.8"), vendors, "https://mirror.example.com/all/"
    )
    assert found["nvidia"]["url"].endswith(f"/compute/cuda/repos/{folder}")
    assert vendors.keys() <= found.keys()
    for source in found.values():
        assert all(
            source[part].startswith("https://mirror.example.com/all/") for part in ("url", "key")
        )


@pytest.mark.parametrize(
    ("name", "vendors", "source", "part", "ending"),
    [
        ("debian-13", {"nvidia": "595.91.07"}, "nvidia", "key", "debian13/x86_64/8793F200.pub"),
        ("debian-13", {"doca": "3.2.2"}, "doca", "key", "debian13/x86_64/GPG-KEY-Mellanox.pub"),
        ("ubuntu-24.04", {"doca": "3.2.3"}, "doca", "key", "/doca_keyring.gpg"),
        ("ubuntu-24.04", {"doca": "3.3.0"}, "doca", "key", "/GPG-KEY-Mellanox.pub"),
        ("ubuntu-24.04", {"doca": "3.5.0"}, "doca", "key", "/doca_keyring.gpg"),
        ("debian-12", {"amdgpu": "6.4.0", "rocm": "6.4.0"}, "rocm", "url", "/rocm/apt/6.4"),
        ("debian-13", {"amdgpu": "30.20.0", "rocm": "7.1"}, "amdgpu", "url", "/30.20/ubuntu"),
        ("debian-13", {"amdgpu": "30.10.2", "rocm": "7.0.2"}, "rocm", "suite", "noble main"),
        ("rocky-9", {"amdgpu": "30.10", "rocm": "7.0"}, "rocm", "url", "/el9/7.0/main"),
    ],
)
def test_a_source_is_where_its_vendor_publishes_it(name, vendors, source, part, ending):
    assert vendor_repositories(SYSTEMS[name], vendors, None)[source][part].endswith(ending)


def test_debians_driver_comes_without_nvidias_repository():
    vendors = {"debian": "550.163.01", "kubernetes": "1.34.3"}
    found = vendor_repositories(SYSTEMS["debian-13"], vendors, None)
    assert found.keys() == {"debian", "debian-security", "nvidia-toolkit", "kubernetes"}
    assert found["debian"]["suite"] == "trixie contrib non-free non-free-firmware"


def test_rockys_vault_is_that_of_the_running_kernel_and_not_of_the_release():
    system = system_of("Rocky", "9.7", "x86_64", "5.14.0-427.13.1.el9_4.x86_64")
    assert kernel_vault(system, "https://mirror.example.com")["url"] == (
        "https://mirror.example.com/dl.rockylinux.org/vault/rocky/9.4/AppStream/x86_64/os"
    )
    assert kernel_vault(system_of("RedHat", "9.7", "x86_64", system.kernel), None) is None


def test_amds_driver_gets_ubuntus_extra_modules():
    ubuntu = system_of("Ubuntu", "24.04", "x86_64", "6.8.0-85-generic")
    assert "linux-modules-extra-6.8.0-85-generic" in packages(ubuntu, "amd")
    assert packages(SYSTEMS["debian-12"], "amd") == ["linux-headers-KERNEL", "amdgpu-dkms"]


def test_downloads_lists_what_each_pool_needs(rackwright, spec):
    pools = {
        "control": CONTROL,
        "gpu": gpus(2, "dgx-b200", cache={"raid": True}),
        "amd": gpus(1, "mi300x-8x"),
    }
    path = spec(fleet(cluster(pools, ROCE, software={"mirror": "https://mirror.example.com"})))
    assert "names no software.os" in rackwright("downloads", path, expect=2).err
    listed = json.loads(rackwright("downloads", path, "--os=rocky-9", "--json").out)["clusters"][
        "a"
    ]
    sources = {item["source"] for item in listed}
    assert {
        "nvidia-open=580.178.04",
        "oci://registry.k8s.io/kueue/charts kueue 0.19.2",
        "docker.io/library/registry:3.1.1",
        "nvlsm",
        "mdadm",
        "amdgpu-dkms",
        "kubelet=1.34.3",
        "keepalived",
    } <= sources
    assert {item["kind"] for item in listed} == {"repository", "key", "package", "image", "chart"}
    assert "mirror.example.com" not in str(listed)
