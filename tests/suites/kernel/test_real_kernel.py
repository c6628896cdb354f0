"""What the lab's machines cannot show: md, bonding, udev, audit and RDMA. The tests run in order."""

import copy
import errno
import json
import shlex
import shutil

import pytest
import yaml
from jinja2 import Environment
from netaddr import IPNetwork

from rackwright.agent.facts import Facts, probe_command
from rackwright.core import assets
from rackwright.lab import host
from rackwright.operations.bringup import usage
from rackwright.plan.nodes.state import as_data, node_state
from rackwright.project import Project

from lab_support import eventually
from support import CONTROL, ROCE, gpus, planned, skip_unless_ci
from vm_support import ADDRESS, GATEWAY, MACS, Guest

NODE, DISKS = "guest", {"CACHE0": "1G", "CACHE1": "1G", "THEIRS": "2G"}
NICS = {
    "count": 2,
    "speed": "10G",
    "devices": ["rxe0", "rxe1"],
    "pci": ["0000:00:10.0", "0000:00:11.0"],
}
SWITCH = {
    "type": "ethernet",
    "ports": 8,
    "speed": "10G",
    "nos": "frr",
    "units": 1,
    "power": "1W",
    "weight": "1kg",
}
SPEC = {
    "version": 1,
    "name": "vm",
    "addressing": {"prefixes": ["198.18.0.0/15"]},
    "catalog": {
        "servers": {"guest": {"like": "cpu-80", "compute": NICS}},
        "switches": {"small": SWITCH},
    },
    "clusters": {
        "vm": {
            "pools": {
                "node": {
                    "server": "guest",
                    "nodes": [{"name": NODE, "address": ADDRESS, "macs": MACS}],
                }
            },
            "fabrics": {
                "compute": {"type": "roce", "switch": "small"},
                "management": {
                    "existing": {"prefix": "192.0.2.0/24", "gateway": GATEWAY},
                    "bond": True,
                },
            },
            "access": {"user": "ops", "ssh_key": "id", "known_hosts": "known_hosts"},
            "software": {"repositories": {}, "time_servers": GATEWAY},
        }
    },
}
STRIPED = {"kind": "nvme", "size": "1GiB", "count": 2, "raid": True}
SOFT_ROCE = "modprobe rdma_rxe; for n in 0 1; do rdma link add rxe$n type rxe netdev rail$n; done"


def plan(guest, cache):
    spec = copy.deepcopy(SPEC)
    spec["clusters"]["vm"]["pools"]["node"]["cache"] = cache
    (guest.folder / "fleet.yaml").write_text(yaml.safe_dump(spec))
    Project(guest.folder).lock()


def bringup(guest, *options, expect=0):
    return guest.rackwright("bringup", "--mitogen", *options, expect=expect)


def faults(guest):
    """No switch is at the other end of the rails, so their neighbours are always missing."""
    found = {
        (f["check"], f["subject"], f["found"])
        for f in guest.rackwright("verify", "--skip-switches", expect=1)["faults"]
    }
    unheard = {("rail-neighbour", f"rail{n} neighbour", "nothing") for n in (0, 1)}
    return found ^ unheard


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    if obstacle := host.obstacle():
        skip_unless_ci(f"the guest cannot run here: {obstacle}")
    if not shutil.which("qemu-system-x86_64"):
        skip_unless_ci("QEMU is not installed")
    machine = Guest(tmp_path_factory.mktemp("vm"), DISKS)
    try:
        plan(machine, STRIPED)
        machine.wait()
        yield machine
    finally:
        machine.stop()


def test_a_live_address_moves_to_the_bond_only_when_allowed(guest):
    refused = bringup(guest, "--roles=management", expect=1)
    assert "--allow-moves" in refused["failed"][NODE]
    assert bringup(guest, "--roles=management", "--allow-moves", "--dry-run")["changed"]
    assert "bond0" not in guest.shell("ip link")
    bringup(guest, "--allow-moves")
    bond = guest.shell("cat /proc/net/bonding/bond0")
    assert "802.3ad" in bond
    assert "Slave Interface: mgmt0" in bond
    assert "Slave Interface: mgmt1" in bond


def test_the_cache_is_raid_0_on_the_disks_that_fit(guest):
    assert "raid0" in guest.shell("cat /proc/mdstat")
    assert 1.9 < int(guest.shell("df --output=size -BM /cache/0").split()[1][:-1]) / 1000 < 2.1
    assert not any((guest.folder / "THEIRS.img").open("rb").read(1 << 20))
    guest.shell("echo kept >/cache/0/file")


def test_the_rdma_checks_read_soft_roce(guest):
    assert ("rdma-port", "rxe0", "no such device") in faults(guest)
    guest.shell(SOFT_ROCE)
    assert eventually(lambda: not faults(guest), 120), faults(guest)
    guest.shell(
        "ip link set rail1 down; ip address flush dev rail1; ip link set mgmt1 down; auditctl -D"
    )
    found = faults(guest)
    guest.shell("ip link set rail1 up; ip link set mgmt1 up")
    assert {("rdma-port", "rxe1", "DOWN"), ("rdma-gid", "rxe1 RoCE v2 GID", "nothing")} <= found
    assert {"management-bond", "audit"} <= {check for check, _, _ in found}
    assert not [subject for _, subject, _ in found if "rxe0" in subject or "rail0" in subject]


def test_a_pod_gets_an_address_and_source_routing_on_each_rail(guest):
    """A namespace plays the leaf, and this test calls the plugins as Multus does."""
    cluster = planned({"control": CONTROL, "gpu": gpus(2)}, ROCE)
    own, other = (node_state(cluster, node) for node in cluster.nodes[1:])
    jinja = Environment()
    jinja.filters["to_json"] = json.dumps
    template = jinja.from_string(
        assets.locate("roles/containerd/templates/rail.conflist.j2").read_text()
    )
    plugin = assets.locate("roles/containerd/files/rail_routes.py").read_text()
    guest.shell(
        f"cd /usr/lib/cni; printf %s {shlex.quote(plugin)} >rail-routes; chmod +x rail-routes"
    )
    guest.shell("ip netns add leaf; ip netns add pod; ip -n leaf link set lo up")
    addresses, peers = [], [IPNetwork(rail.range)[2] for rail in other.runtime.pod_rails[:2]]
    for n, (host_rail, rail) in enumerate(zip(own.rails[:2], own.runtime.pod_rails, strict=False)):
        guest.shell(
            f"ip link add {rail.interface} up type veth peer name swp{n} netns leaf\n"
            f"ip -n leaf link set swp{n} up; ip -n leaf address add {rail.gateway}/31 dev swp{n}\n"
            f"ip -n leaf address add {peers[n]}/32 dev lo\n"
            f"ip address add {host_rail.address} dev {rail.interface}\n"
            f"ip -n leaf route add {rail.range} via {IPNetwork(host_rail.address).ip}"
        )
        network, result = json.loads(template.render(rail=as_data(rail))), {}
        for step in network.pop("plugins"):
            env = f"CNI_COMMAND=ADD CNI_CONTAINERID=pod CNI_NETNS=/run/netns/pod CNI_IFNAME={rail.name}"
            config = shlex.quote(json.dumps(network | step | result))
            said = guest.shell(
                f"echo {config} | {env} CNI_PATH=/usr/lib/cni /usr/lib/cni/{step['type']}"
            )
            result = {"prevResult": json.loads(said)}
        addresses.append(IPNetwork(result["prevResult"]["ips"][0]["address"]).ip)
        assert addresses[n] in IPNetwork(rail.range)
    # Each answer has to come back from the leaf, which has no route to the pod but the plan's.
    closed = "import socket as s; c = s.socket(); c.settimeout(20); c.bind(('%s', 0)); print(c.connect_ex(('%s', 9)))"
    for n, source in enumerate(addresses):
        assert f"dev rail{n} " in guest.shell(f"ip -n pod route get {peers[n]}")
        for peer in peers:
            assert f"dev rail{n} " in guest.shell(f"ip -n pod route get {peer} from {source}")
            answer = guest.shell(f'ip netns exec pod python3 -c "{closed % (source, peer)}"')
            assert int(answer) == errno.ECONNREFUSED
    guest.shell("ip netns delete pod; ip netns delete leaf")


def test_everything_is_back_after_a_reboot(guest):
    before = guest.wait()
    guest.shell("systemd-run --quiet --on-active=1 systemctl reboot")
    guest.wait(after=before)
    guest.shell(SOFT_ROCE)
    assert eventually(lambda: not faults(guest), 120), faults(guest)
    assert guest.shell("cat /cache/0/file") == "kept\n"
    assert bringup(guest)["ran"] == {}
    assert bringup(guest, "--full")["changed"] == {}


def test_the_systems_disk_and_one_with_a_mounted_partition_are_refused_even_with_the_flag(guest):
    theirs = "/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_THEIRS"
    guest.shell(f"echo ,, | sfdisk -q {theirs}; udevadm settle; mkfs.xfs -q {theirs}-part1")
    guest.shell(f"mount -o ro {theirs}-part1 /mnt")
    digest = f"head -c 32M {theirs} | cksum"
    before = guest.shell(digest)
    plan(guest, {"disks": [theirs, theirs.replace("THEIRS", "SYSTEM")]})
    refused = bringup(guest, "--roles=cache_disks", "--wipe-disks", expect=1)
    assert refused["failed"][NODE].count(" is in use") == 2
    assert (refused["changed"], guest.shell(digest)) == ({}, before)


def test_an_array_becomes_separate_disks_only_with_the_flag(guest):
    plan(guest, STRIPED | {"raid": False})
    assert "laid out differently" in bringup(guest, "--roles=cache_disks", expect=1)["failed"][NODE]
    assert guest.shell("cat /cache/0/file") == "kept\n"
    bringup(guest, "--roles=cache_disks", "--wipe-disks")
    assert guest.shell("findmnt -nrt xfs -o TARGET | grep cache | sort") == "/cache/0\n/cache/1\n"


CACHE = [f"/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_CACHE{n}" for n in (0, 1)]


@pytest.mark.parametrize("suffix", ["", "-part1"], ids=["whole disks", "partitions"])
def test_a_factory_array_is_erased_only_unmounted_and_with_the_flag(guest, suffix):
    guest.shell(
        "findmnt -rno TARGET | grep ^/cache/ | xargs -r umount\n"
        "sed -i '\\|/cache/|d' /etc/fstab; mdadm --stop --scan\n"
        f"for disk in {' '.join(CACHE)}; do wipefs -qa $disk\n"
        f"    if [ -n '{suffix}' ]; then echo ,, | sfdisk -q $disk; fi; done; udevadm settle\n"
        f"mdadm --create /dev/md1 --run --level=0 -n2 --homehost=dgx {' '.join(d + suffix for d in CACHE)}\n"
        "mkfs.ext4 -qF /dev/md1; mkdir -p /raid; mdadm --detail --scan >>/etc/mdadm/mdadm.conf\n"
        'echo "UUID=$(blkid -p -ovalue -sUUID /dev/md1) /raid ext4 defaults 0 2" >>/etc/fstab\n'
        "mount /dev/md1 /raid; echo precious >/raid/file"
    )
    plan(guest, STRIPED)
    role = "--roles=cache_disks"
    said = bringup(guest, role, "--wipe-disks", expect=1)["failed"][NODE]
    assert said.startswith("pre-check: the RAID array /dev/md1 'dgx:1' of /dev/nvme")
    assert "is in use, mounted at /raid" in said
    guest.shell("umount /raid")
    assert "--wipe-disks would stop and erase it" in bringup(guest, role, expect=1)["failed"][NODE]
    plan(guest, {"disks": CACHE[:1]})
    assert (
        "the cache does not take" in bringup(guest, role, "--wipe-disks", expect=1)["failed"][NODE]
    )
    assert guest.shell("mount /dev/md1 /raid; cat /raid/file; umount /raid") == "precious\n"

    plan(guest, STRIPED)
    bringup(guest, role, "--wipe-disks")
    assert "dgx:1" not in guest.shell("blkid -c /dev/null")
    assert guest.shell("findmnt -nro FSTYPE /cache/0") == "xfs\n"


def test_the_node_boots_without_the_erased_array(guest):
    before = guest.wait()
    guest.shell("systemd-run --quiet --on-active=1 systemctl reboot")
    guest.wait(after=before)
    assert (
        guest.shell("findmnt -nro FSTYPE /cache/0; systemctl is-active local-fs.target")
        == "xfs\nactive\n"
    )


def test_the_real_kernels_packages_are_held_and_its_threads_are_not_work(guest):
    release = guest.shell("uname -r").strip()
    assert {"linux-image-amd64", f"linux-image-{release}"} <= set(
        guest.shell("apt-mark showhold").split()
    )
    assert (
        usage.usage(Facts.from_output(guest.shell(probe_command([usage.NEEDS]))), "worker").work
        == ()
    )
    guest.shell("systemd-run --quiet --uid=ops --unit=job sleep 300")
    assert usage.usage(
        Facts.from_output(guest.shell(probe_command([usage.NEEDS]))), "worker"
    ).work == ("sleep",)
    guest.shell("systemctl stop job")
