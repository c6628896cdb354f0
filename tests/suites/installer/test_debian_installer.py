"""Debian's installer under emulation, from a Redfish call to a node that is up."""

import shutil
from contextlib import contextmanager

import yaml

from rackwright.core.systems import SYSTEMS
from rackwright.lab import host
from rackwright.project import Project
from rackwright.render.software.packages import packages

from installer_support import (
    ADDRESS,
    ARCHIVE,
    BMC,
    MAC,
    MIRROR,
    SERVER,
    Site,
    blank_disk,
    factory_raid,
)
from support import skip_unless_ci

NODE, SYSTEM_GIB = "guest", 20
PACKAGES = [
    "openssh-server python3 sudo netplan.io ca-certificates dbus procps",
    " ".join(packages(SYSTEMS["debian-13"], "base", "audit", "lldp", "xfs", "raid")),
]


def fleet(site):
    node = {"name": NODE, "address": ADDRESS, "bmc": BMC, "macs": MAC}
    cluster = {
        "pools": {"node": {"server": "guest", "nodes": [node]}},
        "fabrics": {
            "management": {"existing": {"prefix": "192.0.2.0/24", "gateway": SERVER}},
            "oob": {"existing": {"prefix": "198.51.100.0/24"}},
        },
        "access": {
            "ssh_key": "id",
            "known_hosts": "known_hosts",
            "bmc": {"ca": str(site.certificate)},
        },
        "software": {"os": "debian-13", "mirror": MIRROR, "time_servers": SERVER},
        "boot": {"server": SERVER, "public_key": site.public_key, "source": f"http://{ARCHIVE}"},
    }
    return {
        "version": 1,
        "name": "installed",
        "addressing": {"prefixes": ["198.18.0.0/15"]},
        "catalog": {"servers": {"guest": {"like": "cpu-80", "kernel_arguments": ["iommu=pt"]}}},
        "clusters": {"one": cluster},
    }


@contextmanager
def opened(folder, disks, *, uefi):
    if obstacle := host.obstacle():
        skip_unless_ci(f"the guest cannot run here: {obstacle}")
    for program in ("qemu-system-x86_64", "curl", "gpg", "gpgv"):
        if not shutil.which(program):
            skip_unless_ci(f"{program} is not installed")
    with Site(folder, disks, uefi=uefi) as site:
        site.open(PACKAGES)
        (folder / "fleet.yaml").write_text(yaml.safe_dump(fleet(site)))
        Project(folder).lock()
        yield site


def data_array(folder):
    disks = [blank_disk(folder / f"DATA{n}.img", 2 * SYSTEM_GIB) for n in (0, 1)]
    factory_raid(disks, 0, partitioned=False)
    return disks


def heads(disks):
    found = []
    for disk in disks:
        with disk.open("rb") as image:
            found.append(image.read(4 << 20))
    return found


def states(result):
    return [(node["node"], node["state"]) for node in result["nodes"]]


def assert_first_boot(site):
    assert site.shell(". /etc/os-release; echo $ID $VERSION_ID") == "debian 13\n"
    assert site.shell("journalctl -q --list-boots | wc -l") == "1\n"
    assert site.shell("cat /proc/cmdline").split().count("iommu=pt") == 1
    assert site.shell("stat -fc %T /sys/fs/cgroup") == "cgroup2fs\n"
    root = int(site.shell("lsblk -bno SIZE $(findmnt -no SOURCE /)"))
    assert root > (SYSTEM_GIB - 1) << 30
    assert site.shell("swapon --noheadings; ls /etc/netplan") == "50-management.yaml\n"
    assert "dynamic" not in site.shell("ip -4 address")
    assert "active raid0" in site.shell("cat /proc/mdstat")


def test_a_blank_disk_becomes_a_verified_node(tmp_path):
    data = data_array(tmp_path)
    before = heads(data)
    with opened(tmp_path, [*data, blank_disk(tmp_path / "OS.img", SYSTEM_GIB)], uefi=True) as site:
        assert states(site.rackwright("boot", "--timeout=5400")) == [(NODE, "up")]
        key = site.shell("cut -d' ' -f1,2 /etc/ssh/ssh_host_ed25519_key.pub")
        assert f"{ADDRESS} {key}" in (tmp_path / "known_hosts").read_text()
        fingerprint = site.shell("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub").split()[1]
        assert f"SSH host key: {fingerprint}" in site.shell("cat /etc/issue.d/*.issue")
        assert_first_boot(site)

        site.rackwright("bringup", "--mitogen")
        site.shell("chronyc waitsync 60 0 0 2")
        assert site.rackwright("verify")["faults"] == []
        assert site.shell("journalctl -q --list-boots | wc -l") == "1\n"
        # The role has taken the installer's file for its own, and so can take it away.
        assert "90-rackwright.cfg" not in site.shell("find /var/lib/rackwright -name '*.cfg'")
    assert heads(data) == before
