"""Which disks the attributes of a pool's `cache` choose, among disks that others have a claim on."""

import json

import pytest

from rackwright.agent.disks import choose
from rackwright.agent.facts import Facts
from rackwright.agent.state.storage import Cache

MD = "linux_raid_member"


def layer(type, *children, mount=None, **columns):
    return {"type": type, "mountpoints": [mount], "children": list(children), **columns}


def disk(name, *children, **columns):
    return layer("disk", *children, name=name, size=10**12, rm=False, rota=False) | columns


def chosen(*rows, count=None, kind="ssd", files=(), links=()):
    facts = Facts({"files": dict(files), "errors": {}, "links": dict(links)})
    facts = facts.with_output("lsblk", json.dumps({"blockdevices": rows}))
    choice = choose(Cache(tuple(links), "/cache", (), kind=kind, count=count), facts)
    return choice.shortfall or " ".join(path.removeprefix("/dev/") for path in choice.paths)


SIGNATURES = [
    "zfs_member",
    "btrfs",
    "LVM2_member",
    "bcache",
    "bcachefs",
    "ceph_bluestore",
    "isw_raid_member",
    "ddf_raid_member",
    "mpath_member",
    "drbd",
    "stratis",
    "VMFS_volume_member",
]
TAKEN = {
    **{kind: disk("sda", fstype=kind) for kind in SIGNATURES},
    **{f"{kind} on a partition": disk("sda", layer("part", fstype=kind)) for kind in SIGNATURES},
    **{
        f"{kind}, with no signature read": disk("sda", layer("part", layer(kind)))
        for kind in ("lvm", "mpath", "dmraid", "raid1", "raid10", "disk")
    },
    "swap": disk("sda", mountpoints=["[SWAP]"]),
    "iSCSI": disk("sda", tran="iscsi"),
    **{name: disk(name) for name in ("zd0", "rbd0", "drbd0", "bcache0", "nbd0")},
}


@pytest.mark.parametrize("kind", TAKEN)
def test_a_member_is_never_chosen_even_where_no_other_disk_fits(kind):
    assert chosen(TAKEN[kind], disk("sdb")) == "sdb"
    assert chosen(TAKEN[kind], disk("sdb"), count=2).startswith("1 disks match")
    assert chosen(TAKEN[kind]).startswith("0 disks match")


def test_the_shortfall_names_the_members():
    assert chosen(TAKEN["zfs_member"]).endswith("a pool or an array has /dev/sda (zfs_member)")


def test_two_paths_to_one_disk_are_passed_over():
    paths = [disk(name, wwn="0x5000c5", serial="Z1") for name in ("sda", "sdb")]
    assert chosen(*paths, disk("sdc", wwn="0x5000c6", serial="Z2")) == "sdc"


@pytest.mark.parametrize("above", [layer("raid1", mount="/"), layer("raid1", mount="/data")])
def test_a_disk_that_has_dropped_out_of_a_mirror_is_still_its_member(above):
    pair = disk("sda", above, fstype=MD, uuid="1"), disk("sdb", fstype=MD, uuid="1")
    assert chosen(*pair).startswith("0 disks match")


@pytest.mark.parametrize("above", [[], [layer("raid0", mount="/raid")]])
def test_the_factorys_stripe_goes_to_the_role_only_where_the_free_disks_are_too_few(above):
    stripe = [disk(name, *above, fstype=MD, uuid="1", label="dgx:1") for name in ("sda", "sdb")]
    assert chosen(*stripe, count=2) == "sda sdb"
    assert chosen(*stripe, disk("sdc")) == "sdc"
    assert chosen(*stripe, disk("sdc"), disk("sdd"), count=2) == "sdc sdd"


@pytest.mark.parametrize(
    "ours",
    [
        disk("sda", fstype=MD, label="any:rw-cache"),
        disk("sda", layer("raid0", mount="/cache/0")),
        disk("sda", fstype="xfs", label="rw-cache-0"),
    ],
)
def test_the_cache_keeps_its_own_disks(ours):
    assert chosen(ours, disk("sdb")) == "sda sdb"


@pytest.mark.parametrize("transport", ["tcp", "rdma", "fc"])
@pytest.mark.parametrize("controller", ["", "nvme7/"], ids=["one path", "native multipath"])
def test_an_nvme_of_disk_is_chosen_neither_by_attributes_nor_by_name(transport, controller):
    disks = [disk(f"nvme{n}n1", tran="nvme") for n in (0, 1)]
    files = {
        f"/sys/class/block/nvme{n}n1/device/{controller}transport": f"{text}\n"
        for n, text in enumerate(("pcie", transport))
    }
    assert chosen(*disks, kind="nvme", files=files) == "nvme0n1"
    assert chosen(*disks, kind="nvme", files=files, count=2).startswith("1 disks match")
    every = {"/dev/disk/by-id/nvme-*": ["/dev/nvme0n1", "/dev/nvme1n1"]}
    assert chosen(kind=None, files=files, links=every) == "nvme0n1"
    named = {"/dev/disk/by-id/nvme-uuid.1": ["/dev/nvme1n1"]}
    assert "only NVMe-oF disks" in chosen(kind=None, files=files, links=named)
