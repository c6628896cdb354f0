"""Cache disks that another system has used. They are image files, read by the real blkid."""

import shutil
import struct
import subprocess
import sys
import uuid
from types import SimpleNamespace

import pytest

from rackwright.core import assets
from rackwright.lab.hardware.description import description

from system_support import library

cache_disks = library("cache_disks")
devices = sys.modules["ansible.module_utils.block_devices"]
pytestmark = pytest.mark.skipif(not shutil.which("blkid", path=devices.PATH), reason="no blkid")

SYSTEM, DATA = description("dgx-h100").arrays
PATHS = {"PATH": devices.PATH}


def superblock(array):
    """Version 1.2, as linux/raid/md_p.h lays it out."""
    block = bytearray(256)
    identity = uuid.uuid5(uuid.NAMESPACE_DNS, array.name)
    struct.pack_into(
        "<4I16s32s",
        block,
        0,
        0xA92B4EFC,
        1,
        0,
        0,
        identity.bytes,
        b"dgx:" + array.name[2:].encode(),
    )
    struct.pack_into("<I", block, 72, array.level)
    struct.pack_into("<I", block, 92, len(array.members))
    struct.pack_into("<Q", block, 144, 8)
    total = sum(struct.unpack("<64I", block))
    struct.pack_into("<I", block, 216, (total & 0xFFFFFFFF) + (total >> 32))
    return identity, bytes(block)


class Dgx:
    """Its disks, with the superblocks of the factory's arrays, which are not assembled."""

    def __init__(self, folder, patch):
        self.dev, self.block = folder / "dev", folder / "block"
        self.fstab, self.mounts, self.conf = (folder / n for n in ("fstab", "mounts", "mdadm.conf"))
        self.dev.mkdir()
        for path in (self.fstab, self.mounts, self.conf):
            path.touch()
        for name, value in {"DEV": self.dev, "BLOCK": self.block, "MOUNTS": self.mounts}.items():
            patch.setattr(devices, name, value)
        for module in (devices, cache_disks):
            patch.setattr(module, "FSTAB", self.fstab)
        patch.setattr(cache_disks, "MDADM", (self.conf,))
        for array in (SYSTEM, DATA):
            for name in array.members:
                self.disk(name, array)
        self.cache, self.folder = [str(self.dev / name) for name in DATA.members], folder

    def disk(self, name, array=None):
        (self.block / name).mkdir(parents=True, exist_ok=True)
        with (self.dev / name).open("wb") as image:
            image.truncate(4 << 20)
            if array:
                image.seek(4096)
                image.write(superblock(array)[1])

    def assemble(self, array, members=None):
        self.disk(array.name)
        (self.block / array.name / "md").mkdir()
        (self.block / array.name / "md/array_state").write_text("clean\n")
        for name in members or array.members:
            (self.block / name / "holders" / array.name).mkdir(parents=True)
        return self.dev / array.name

    def clear(self):
        """With --wipe-disks. mdadm is only noted, since it needs the kernel's md."""

        def run(words, check_rc=False):
            if words[0] != "mdadm":
                subprocess.run(words, env=PATHS, check=True, capture_output=True)

        def fail_json(msg):
            raise RuntimeError(msg)

        (self.folder / "tmp").mkdir()
        module = SimpleNamespace(
            params={"mount": str(self.folder / "cache"), "raid": False, "wipe": True},
            check_mode=False,
            tmpdir=self.folder / "tmp",
            run_command=run,
            atomic_move=shutil.move,
            fail_json=fail_json,
        )
        cache = cache_disks.Cache(module)
        cache.clear([devices.Disk(path) for path in self.cache])
        return cache.done

    def members(self):
        return [
            path.name for path in sorted(self.dev.iterdir()) if devices.Disk(str(path)).member_of
        ]


@pytest.fixture
def dgx(tmp_path, monkeypatch):
    return Dgx(tmp_path, monkeypatch)


@pytest.mark.parametrize("assembled", [False, True])
def test_the_factorys_array_is_named_once_and_erased_only_with_the_flag(dgx, assembled):
    name = f"{dgx.assemble(DATA)} 'dgx:1'" if assembled else "'dgx:1'"
    assert devices.refusals(dgx.cache, True, False) == [
        f"the RAID array {name} of {', '.join(dgx.cache)} may hold data; "
        "--wipe-disks would stop and erase it"
    ]
    assert devices.refusals(dgx.cache, True, True) == []
    assert (dgx.clear()[0] == f"mdadm --stop {dgx.dev}/md1") == assembled
    assert dgx.members() == SYSTEM.members


def test_an_erased_array_is_not_waited_for_at_the_next_boot(dgx):
    array = dgx.assemble(DATA)
    subprocess.run(["mkfs.ext4", "-qF", "-Lraid", array], env=PATHS, check=True)
    dgx.fstab.write_text(
        f"LABEL=root / ext4 defaults 0 1\nLABEL=raid {DATA.mount} ext4 defaults 0 2\n"
    )
    words = [superblock(one)[0].hex for one in (SYSTEM, DATA)]
    lines = [f"ARRAY /dev/md/x UUID={w[:8]}:{w[8:16]}:{w[16:24]}:{w[24:]}\n" for w in words]
    dgx.conf.write_text("".join(lines))
    dgx.clear()
    for path in (dgx.fstab, dgx.conf):
        assert [line[0] == "#" for line in path.read_text().splitlines()] == [False, True]


def test_an_array_of_partitions_is_found_and_erased(dgx):
    for name in DATA.members:
        dgx.disk(name)
        dgx.disk(f"{name}p1", DATA)
        (dgx.block / name / f"{name}p1").mkdir()
        (dgx.block / name / f"{name}p1/partition").touch()
    dgx.assemble(DATA, [f"{name}p1" for name in DATA.members])
    assert "md1 'dgx:1' of" in devices.refusals(dgx.cache, True, False)[0]
    dgx.clear()
    assert dgx.members() == SYSTEM.members


def mounted(dgx):
    dgx.mounts.write_text(f"{dgx.assemble(DATA)} {DATA.mount} ext4 rw 0 0\n")


def the_systems(dgx):
    dgx.mounts.write_text(f"{dgx.assemble(SYSTEM)} / ext4 rw 0 0\n")
    dgx.cache = [str(dgx.dev / name) for name in SYSTEM.members]


def the_systems_unmounted(dgx):
    dgx.fstab.write_text(f"{dgx.assemble(DATA)} /boot ext4 noauto 0 0\n")


def dropped_from_the_systems(dgx):
    dgx.mounts.write_text(f"{dgx.assemble(SYSTEM, SYSTEM.members[:1])} / ext4 rw 0 0\n")
    dgx.cache = [str(dgx.dev / SYSTEM.members[1])]


def half_chosen(dgx):
    del dgx.cache[-1]


@pytest.mark.parametrize(
    ("arrange", "reason"),
    [
        (mounted, "is in use, mounted at /raid"),
        (the_systems, "is in use by the system, for /. "),
        (the_systems_unmounted, "is in use by the system, for /boot"),
        (dropped_from_the_systems, "nvme0n1, which the cache does not take"),
        (half_chosen, "nvme9n1, which the cache does not take"),
    ],
)
def test_these_arrays_are_refused_even_with_the_flag(dgx, arrange, reason):
    arrange(dgx)
    with pytest.raises(RuntimeError, match=reason):
        dgx.clear()
    assert dgx.members() == SYSTEM.members + DATA.members


def test_the_judge_runs_alone_on_a_nodes_python(dgx):
    (dgx.dev / "other").write_text("precious")
    source = assets.locate("playbooks/module_utils/block_devices.py").read_text()
    call = f"print(*refusals([{str(dgx.dev / 'other')!r}], False, False))"
    said = subprocess.check_output([sys.executable, "-IS", "-"], input=source + call, text=True)
    assert "holds data of an unknown kind; --wipe-disks would erase it" in said


@pytest.mark.parametrize(
    ("kind", "offset", "magic"),
    [
        ("ceph_bluestore", 0, b"bluestore block device\n"),
        ("isw_raid_member", (4 << 20) - 1024, b"Intel Raid ISM Cfg Sig. 1.0.00"),
    ],
)
def test_a_member_of_a_pool_that_is_not_in_use_is_refused_even_with_the_flag(
    dgx, kind, offset, magic
):
    dgx.disk("sdx")
    with (dgx.dev / "sdx").open("r+b") as image:
        image.seek(offset)
        image.write(magic)
    dgx.cache, before = [str(dgx.dev / "sdx")], (dgx.dev / "sdx").read_bytes()
    with pytest.raises(RuntimeError, match=rf"sdx belongs to a pool or an array \({kind}\)"):
        dgx.clear()
    assert (dgx.dev / "sdx").read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "members", "refused"),
    [("zfs_member", 0, 1), ("LVM2_member", 0, 1), ("btrfs", 2, 1), ("btrfs", 1, 0), ("ext4", 0, 0)],
)
def test_a_partition_in_a_pool_keeps_its_disk_from_the_flag(dgx, kind, members, refused):
    dgx.disk("sdx")
    dgx.disk("sdx1")
    (dgx.block / "sdx/sdx1").mkdir()
    (dgx.block / "sdx/sdx1/partition").touch()
    with (dgx.dev / "sdx1").open("r+b") as image:
        image.seek(65536 + 136)  # num_devices, in struct btrfs_super_block
        image.write(struct.pack("<Q", members))
    disk = devices.Disk(str(dgx.dev / "sdx"))
    disk.partitions[0].signature = {"TYPE": kind}
    assert len(devices.judge([], [disk], wipe=True)) == refused


@pytest.mark.parametrize("controller", ["", "nvme7"])
def test_a_blank_nvme_of_disk_is_refused_even_with_the_flag(dgx, controller):
    dgx.disk("nvme20n1")
    device, paths = dgx.block / "nvme20n1/device" / controller, [str(dgx.dev / "nvme20n1")]
    device.mkdir(parents=True)
    (device / "transport").write_text("pcie\n")
    assert devices.refusals(paths, False, True) == []
    (device / "transport").write_text("tcp\n")
    assert "is an NVMe-oF disk" in devices.refusals(paths, False, True)[0]
