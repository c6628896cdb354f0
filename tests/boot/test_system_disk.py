"""Which disks the installers' guard takes and erases. Its /sys and /dev are folders of files."""

import os
import re
import subprocess

import pytest

from rackwright.core.files import write_atomic
from rackwright.render.boot import BootFiles

from support import CONTROL, gpus, planned

SMALL, LARGE, DATA = 1 << 25, 1 << 26, b"data"
PROGRAMS = {
    "curl": 'echo "$5"',
    "blockdev": "",
    "dmsetup": 'echo "dmsetup $*"',
    "mdadm": 'if [ "$1" = --stop ]; then echo "stop ${2##*/}"; else cat "$3.md"; fi',
}


class Machine:
    def __init__(self, folder):
        self.folder = folder
        for name, text in PROGRAMS.items():
            write_atomic(folder / "bin" / name, f"#!/bin/sh\n{text}\n", 0o755)
        for name in ("sys/block", "dev/disk/by-id", "tmp"):
            (folder / name).mkdir(parents=True)

    def _device(self, name, sectors, content):
        write_atomic(self.folder / f"sys/class/block/{name}/size", f"{sectors}\n")
        with (self.folder / "dev" / name).open("wb") as device:
            device.write(content)
            device.truncate(sectors * 512)

    def disk(self, name, sectors, content=b""):
        self._device(name, sectors, content)
        for attribute in ("device", "removable"):
            write_atomic(self.folder / f"sys/class/block/{name}/{attribute}", "0\n")
        (self.folder / "sys/block" / name).symlink_to(f"../class/block/{name}")
        (self.folder / "dev/disk/by-id" / name).symlink_to(f"../../{name}")

    def array(self, name, level, sizes):
        """An assembled array of each disk's second partition."""
        for disk, sectors in sizes.items():
            self.disk(disk, sectors, DATA)
            self._device(f"{disk}2", sectors - 4096, DATA)
            write_atomic(self.folder / f"sys/class/block/{disk}/{disk}2/partition", "2\n")
            write_atomic(self.folder / f"sys/class/block/{disk}2/holders/{name}", "")
            write_atomic(
                self.folder / f"dev/{disk}2.md",
                f"MD_LEVEL={level}\nMD_DEVICES={len(sizes)}\nMD_UUID={name}\nMD_DEV_UUID={disk}\n",
            )

    def guard(self, wipe, **pool):
        """What it did or reported, and the disk that it chose."""
        plan = planned(
            {"control": CONTROL, "gpu": gpus(1, **pool)},
            None,
            access={"known_hosts": "known_hosts"},
            software={"os": "debian-12"},
            boot={
                "server": "a-control-001",
                "public_key": "ssh-ed25519 AAAA",
                "source": "http://a",
            },
        )
        script = BootFiles(plan).for_node(plan.nodes[1])["before.sh"].replace("@WIPE@", wipe)
        script = re.sub(r"/(sys|tmp|dev(?!/null|/zero))/", rf"{self.folder}/\1/", script)
        done = subprocess.run(
            ["sh", "-c", script.replace("[ -b ", "[ -f ")],
            env={"PATH": f"{self.folder}/bin:{os.defpath}"},
            capture_output=True,
            text=True,
            check=False,
        )
        chosen = None if done.returncode else (self.folder / "tmp/os-disk").read_text().strip()
        return done.stdout, chosen and os.path.basename(chosen)

    def holding_data(self):
        found = set()
        for path in (*self.folder.glob("dev/sd?"), *self.folder.glob("dev/sd?2")):
            with path.open("rb") as device:
                found |= {path.name} if device.read(len(DATA)) == DATA else set()
        return found


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def dgx(machine):
    machine.array("md1", "raid0", {"sda": LARGE, "sdb": LARGE})
    machine.array("md0", "raid1", {"sdc": SMALL, "sdd": SMALL})
    return machine


def test_a_factory_mirror_is_refused_by_name_without_the_flag(dgx):
    said, chosen = dgx.guard("no")
    assert re.fullmatch(r"the RAID 1 of \S+sdc \S+sdd holds data; --wipe-disks .*\n", said)
    assert (chosen, len(dgx.holding_data())) == (None, 8)


def test_both_halves_of_a_factory_mirror_are_erased_and_no_data_disk(dgx):
    said, chosen = dgx.guard("yes")
    assert (set(said.splitlines()), chosen) == ({"stop md0"}, "sdc")
    assert dgx.holding_data() == {"sda", "sda2", "sdb", "sdb2"}


def test_a_named_disk_is_freed_of_its_volumes_and_erased_alone(dgx):
    write_atomic(dgx.folder / "sys/class/block/md0/holders/dm-0/dm/name", "vg-root\n")
    said = dgx.guard("yes", os_disk="/dev/disk/by-id/sdd")
    assert said == ("dmsetup remove vg-root\nstop md0\n", "sdd")
    assert dgx.holding_data() == {"sda", "sda2", "sdb", "sdb2", "sdc", "sdc2"}


@pytest.mark.parametrize(
    "arrays",
    [
        [("raid0", {"sda": SMALL, "sdb": SMALL})],
        [("raid5", {"sda": SMALL, "sdb": LARGE, "sdc": LARGE})],
        [("raid1", {"sda": SMALL, "sdb": SMALL}), ("raid1", {"sdc": SMALL, "sdd": SMALL})],
    ],
)
def test_disks_that_may_be_the_data_are_refused_even_with_the_flag(machine, arrays):
    for number, (level, sizes) in enumerate(arrays):
        machine.array(f"md{number}", level, sizes)
    before = machine.holding_data()
    said, chosen = machine.guard("yes")
    assert said.endswith("give the pool's os_disk\n")
    assert (chosen, machine.holding_data()) == (None, before)


def test_a_blank_disk_beside_a_data_array_needs_no_flag(machine):
    machine.array("md0", "raid0", {"sda": LARGE, "sdb": LARGE})
    machine.disk("sdc", SMALL)
    assert machine.guard("no") == ("", "sdc")
