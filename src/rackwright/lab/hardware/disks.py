"""A described machine's data disks, as sparse files that carry the factory's RAID superblocks."""

import struct
import uuid
from pathlib import Path

from rackwright.lab.hardware.description import Array, Description, Disk

DISK_BYTES = 1 << 30
_SECTOR, _SUPERBLOCK, _DATA, _CHUNK = 512, 8, 2048, 1024
"""The last three are in sectors."""


def data_disks(machine: Description) -> list[Disk]:
    """Return the machine's disks other than those of its operating system."""
    return [disk for disk in machine.disks if disk.use == "data"]


def disk_id(disk: Disk) -> str:
    """Return the disk's name in /dev/disk/by-id."""
    return "_".join(f"nvme-{disk.model} {disk.serial}".split())


def write_disks(folder: Path, machine: Description) -> None:
    """Write a sparse image for each data disk, with a superblock if it is in a factory's array."""
    arrays = [(array, uuid.uuid4()) for array in machine.arrays]
    for number, disk in enumerate(data_disks(machine)):
        with (folder / f"disk{number}.img").open("wb") as image:
            image.truncate(DISK_BYTES)
            for array, identity in arrays:
                if disk.name in array.members:
                    image.seek(_SUPERBLOCK * _SECTOR)
                    image.write(_superblock(array, identity, array.members.index(disk.name)))


def _superblock(array: Array, identity: uuid.UUID, member: int) -> bytes:
    """Return Linux's mdp_superblock_1, for the place that metadata version 1.2 gives it."""
    count, size = len(array.members), DISK_BYTES // _SECTOR - _DATA
    block = bytearray(256 + 4 * count)
    name = f"factory:{array.name.removeprefix('md')}".encode()
    struct.pack_into("<II8x16s32s", block, 0, 0xA92B4EFC, 1, identity.bytes, name)
    struct.pack_into("<iIQII", block, 72, array.level, 0, size, _CHUNK, count)
    struct.pack_into(
        "<QQQ8xI4x16s", block, 128, _DATA, size, _SUPERBLOCK, member, uuid.uuid4().bytes
    )
    struct.pack_into("<qII", block, 208, -1, 0, count)
    struct.pack_into(f"<{count}H", block, 256, *range(count))
    total = sum(struct.unpack(f"<{len(block) // 4}I", block))
    struct.pack_into("<I", block, 216, (total + (total >> 32)) & 0xFFFFFFFF)
    return bytes(block)
