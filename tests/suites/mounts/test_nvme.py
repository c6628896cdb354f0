"""Linux's NVMe target over TCP, on two paths, and a boot at which no server answers."""

import pytest
from linux_filer import DISCOVERY, FIRST, PORTS, SUBSYSTEM, close_ports, offer_disk, open_ports
from mounts_support import read, write
from simulated_mounter import mount_volume, run_job

from rackwright.agent import disks
from rackwright.agent.facts import Facts, probe_command
from rackwright.core.errors import StepFailedError
from rackwright.plan.nodes.state import node_state

from lab_support import eventually
from support import gpus, planned

POD = "/pods/disk"


@pytest.fixture
def volume(site):
    return site.stack["PersistentVolume", "disks.vision.disk"]


def states(site):
    return site.node.shell("cat /sys/class/nvme/*/state 2>/dev/null || :").split()


def both_live(site):
    return eventually(lambda: states(site) == ["live", "live"], 120)


def test_the_volume_opens_to_any_user_and_moves_to_a_second_host(site, volume):
    assert both_live(site), states(site)
    site.node.shell("systemctl restart nvme-targets")
    assert site.node.shell("cat /sys/class/nvme/*/ctrl_loss_tmo").split() == ["off", "off"]
    mount_volume(site.node, volume, POD)
    with pytest.raises(StepFailedError, match="Permission denied"):
        write(site.node, f"{POD}/sample")
    run_job(site.node, site.stack["Job", "vision/open-disk"], POD)
    digest = write(site.node, f"{POD}/sample")
    site.node.shell(f"umount {POD}")
    site.filer.shell(
        f"modprobe nvme-tcp; nvme connect -t tcp -a {FIRST} -s 4420 -n {SUBSYSTEM} "
        "--hostnqn=nqn.2026-01.com.example:second\n"
        f"until [ -e {volume['spec']['local']['path']} ]; do sleep 1; done"
    )
    mount_volume(site.filer, volume, POD)
    assert read(site.filer, f"{POD}/sample") == digest
    site.filer.shell(f"umount {POD}; nvme disconnect -n {SUBSYSTEM}")


def test_the_disk_is_never_taken_for_a_cache(site):
    def choice(**settings):
        cluster = planned({"gpu": gpus(1, cache=settings)})
        cache = node_state(cluster, cluster.nodes[0]).cache
        facts = Facts.from_output(site.node.shell(probe_command([disks.needs(cache)])))
        return disks.choose(cache, facts)

    assert "only NVMe-oF disks" in choice(disks="/dev/disk/by-id/nvme-*").shortfall
    assert choice(kind="nvme", size="320MiB", count=1).shortfall.startswith("0 disks match")


def test_a_lost_path_is_caught_while_writes_go_on(site, volume):
    mount_volume(site.node, volume, POD)
    close_ports(site.filer, 2)
    write(site.node, f"{POD}/on-one-path")
    site.node.shell(f"umount {POD}")
    assert eventually(lambda: "connecting" in states(site))
    assert site.faults() == {("storage-targets", f"NVMe-oF target {DISCOVERY}", "connecting")}
    open_ports(site.filer, 2)
    assert both_live(site), states(site)


def test_a_disk_that_is_withdrawn_is_caught_with_the_name_to_admit(site, volume):
    offer_disk(site.filer, False)
    host = site.node.shell(
        f"while [ -e {volume['spec']['local']['path']} ]; do sleep 1; done; cat /etc/nvme/hostnqn"
    ).strip()
    assert site.faults() == {("storage-disks", "the disk of vision/disk", f"not offered to {host}")}
    offer_disk(site.filer, True)


def test_a_connection_that_was_ended_comes_back(site):
    assert "disconnected 2" in site.node.shell(f"nvme disconnect -n {SUBSYSTEM}")
    assert both_live(site), states(site)


def test_a_node_that_boots_before_its_servers_gets_every_store_when_they_come(site, volume):
    mount_volume(site.node, volume, POD)
    digest, before = write(site.node, f"{POD}/kept"), site.node.wait()
    site.node.shell(f"umount {POD}; systemctl stop storage-files storage-appliance tenant-volumes")
    close_ports(site.filer, *PORTS)
    site.filer.shell("systemctl stop nfs-server")
    site.node.shell("systemd-run --quiet --on-active=1 systemctl reboot")
    site.node.wait(after=before)
    assert site.faults() >= {
        ("storage-mount", "/storage/files", "not mounted"),
        ("storage-targets", f"NVMe-oF target {FIRST}", "no answer, or nothing for this host"),
    }
    open_ports(site.filer, *PORTS)
    site.filer.shell("systemctl start nfs-server")
    assert eventually(lambda: not site.faults(), 300), site.faults()
    mount_volume(site.node, volume, POD)
    assert read(site.node, f"{POD}/kept") == digest
    site.node.shell(f"umount {POD}")
