"""What `render` writes for a network install."""

import os
import subprocess

import pytest
import yaml
from pykickstart.parser import KickstartParser
from pykickstart.version import makeVersion

from rackwright.core.files import write_atomic
from rackwright.core.systems import SYSTEMS
from rackwright.plan.network.switch_state import switch_states
from rackwright.render import boot
from rackwright.render.inputs import Inputs
from rackwright.render.nos import system_for
from rackwright.runners.tools.cache import run

from support import CONTROL, cluster, fleet, gpus, planned, refusal

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAA ops@example.com"
MACS = ["0c:42:a1:00:00:01", "0c:42:a1:00:00:02"]
BOOT = {"server": "a-control-001", "public_key": KEY, "source": "https://example.com/os"}
POOLS = {"control": CONTROL, "gpu": gpus(2, nodes=[{"name": "a-gpu-001", "macs": MACS}])}


def design(system="rocky-9", **more):
    access = {"user": "ops", "known_hosts": "known_hosts"}
    software = {"os": system, "mirror": "http://mirror.example.com"}
    return {"access": access, "software": software, "boot": BOOT} | more


def rendered(system):
    plan = planned(POOLS, None, **design(system))
    return plan, {
        path.removeprefix("boot/").removeprefix("a-gpu-001/"): t
        for path, t in boot.files(Inputs(plan))
    }


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_node_gets_its_planned_address_in_the_installer_and_afterwards(system):
    plan, files = rendered(system)
    node = plan.nodes[1]
    assert f"dhcp-host={','.join(MACS)},set:a.node,{node.ip},a-gpu-001\n" in files["dnsmasq.conf"]
    assert "a-gpu-002 " in files["dnsmasq.conf"].splitlines()[-1], "a node with no MAC is noted"
    assert all(text in files["after.sh"] for text in (node.address, "802.3ad", KEY, *MACS))
    assert "//example.com" not in str(files), "nothing goes round the mirror"
    for script in ("before.sh", "after.sh"):
        subprocess.run(["sh", "-n"], input=files[script], text=True, check=True)


def kickstart():
    text = rendered("rhel-9")[1]["kickstart.cfg"]
    written_by_pre = text.partition("<<END\n")[2].partition("END\n")[0].replace("$disk", "sda")
    parser = KickstartParser(makeVersion("RHEL9"))
    parser.readKickstartFromString(text.replace("%include /tmp/disk.ks", written_by_pre))
    return parser.handler


def test_pykickstart_accepts_the_kickstart():
    answers = kickstart()
    assert answers.clearpart.drives == answers.ignoredisk.onlyuse == ["sda"]
    assert answers.selinux.selinux == 1


def test_the_kickstarts_root_fills_its_disk():
    answers = kickstart()
    assert not answers.autopart.autopart, "Anaconda's own layout stops at 70 GiB"
    (root,) = answers.partition.partitions
    assert (root.mountpoint, root.grow, root.maxSizeMB, root.disk) == ("/", True, 0, "sda")
    assert answers.reqpart.addBoot


def test_the_kickstart_gives_the_first_boot_its_kernel_arguments():
    assert "iommu=pt" in kickstart().bootloader.appendLine.split()


@pytest.mark.parametrize(
    ("system", "answers", "runner"),
    [
        ("debian-12", "preseed.cfg", "in-target"),
        ("ubuntu-24.04", "user-data", "curtin in-target --target=/target --"),
    ],
)
def test_grub_is_updated_with_the_kernel_arguments(tmp_path, system, answers, runner):
    files = rendered(system)[1]
    assert f"after.sh /target {runner}\n" in files[answers]
    for name in ("chroot", "curl"):
        write_atomic(tmp_path / "bin" / name, "#!/bin/sh\n", 0o755)
    (tmp_path / "etc/sudoers.d").mkdir(parents=True)
    write_atomic(tmp_path / "etc/ssh/ssh_host_ed25519_key.pub", KEY)
    show = f'. {tmp_path}/etc/default/grub.d/*.cfg; echo "$0$GRUB_CMDLINE_LINUX"'
    said = run(
        ["sh", "-s", tmp_path, "sh", "-c", show],
        input=files["after.sh"],
        env={"PATH": f"{tmp_path}/bin:{os.defpath}"},
    )
    assert said.split()[:2] == ["update-grub", "iommu=pt"]


@pytest.mark.parametrize(("system", "suite"), [("debian-12", "bookworm"), ("debian-13", "trixie")])
def test_debian_is_installed_in_the_specs_release_by_its_own_installer(system, suite):
    plan, files = rendered(system)
    assert f"d-i mirror/suite string {suite}\n" in files["preseed.cfg"]
    for url in boot.served(plan)["downloads"].values():
        assert url.startswith(f"http://mirror.example.com/example.com/os/dists/{suite}/")


def test_ubuntu_takes_its_packages_from_the_sites_mirror():
    apt = yaml.safe_load(rendered("ubuntu-24.04")[1]["user-data"])["autoinstall"]["apt"]
    for purpose in ("primary", "security"):
        assert apt[purpose][0]["uri"].startswith("http://mirror.example.com/")
    assert not apt["geoip"]


def test_autoinstall_names_its_disk_only_after_the_guard_has_passed():
    answers = yaml.safe_load(rendered("ubuntu-24.04")[1]["user-data"])["autoinstall"]
    assert answers["storage"]["layout"]["match"] == {"path": "/dev/chosen-disk"}
    assert "before.sh" in answers["early-commands"][0]


@pytest.mark.parametrize("nos", ["cumulus", "sonic", "eos"])
def test_access_switches_relay_dhcp_to_the_boot_server(nos):
    def configs(**sections):
        plan = planned(POOLS, None, fabrics={"management": {"nos": nos}}, **sections)
        return "".join(system_for(s.nos).config(s) for s in switch_states(plan))

    assert configs(**design(boot=BOOT | {"server": "192.0.2.77"})).count("192.0.2.77") == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"software": {}}, "set 'software.os'"),
        ({"access": {}}, "access.known_hosts"),
        ({"boot": BOOT | {"server": "a-control-01"}}, "did you mean 'a-control-001'"),
        ({"boot": BOOT | {"public_key": f"{KEY}'; reboot"}}, "not a public SSH key"),
        (
            {"access": {"bmc": {"password_env": "hunter2"}}},
            "this is not the name of an environment",
        ),
    ],
)
def test_mistakes(change, message):
    said = refusal(fleet(cluster(POOLS, None, **design(**change))))
    assert message in said
    assert "hunter2" not in said
