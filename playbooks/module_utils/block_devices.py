"""What disks hold, and whether they may become a cache. It only reads.

Pre-flight sends this file to a node as it stands, so it uses the standard library only.
"""

from __future__ import annotations

import os
import re
import subprocess
from functools import cached_property
from pathlib import Path

LABEL = re.compile(r"rw-cache-(\d+)")
ARRAY = "rw-cache"
EDGE = 1 << 20
DEV, BLOCK = Path("/dev"), Path("/sys/class/block")
FSTAB, MOUNTS = Path("/etc/fstab"), Path("/proc/self/mounts")
SYSTEM = re.compile(r"/|/(boot|efi|usr|var)(/.*)?|swap|none")
POOLED = re.compile(
    r"(?!linux_raid)\w+_member|bcache(fs)?|ceph\w*|drbd\w*|stratis|DM_\w+|VMFS|gfs2?|ocfs2?|gpfs"
    r"|lustre|oracleasm|mpool|vdo"
)
"""blkid's names for a part of something whose other parts cannot be found from here."""
BTRFS_DEVICES = 0x10088
"""Where btrfs's superblock has the number of its devices."""
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class UnreadableError(Exception):
    pass


class Disk:
    """A block device: a disk, a partition or an array."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.sysfs = BLOCK / Path(path).resolve().name

    @cached_property
    def signature(self) -> dict[str, str]:
        """The fields that blkid reads from the device itself. They are empty for a blank one."""
        done = subprocess.run(
            ["blkid", "--probe", "-o", "export", self.path],
            capture_output=True,
            text=True,
            env={"PATH": PATH},
            check=False,
        )
        # 2 stands for no signature, and for a device that cannot be opened.
        if done.returncode not in (0, 2) or (done.returncode and done.stderr):
            stderr = done.stderr.strip()
            raise UnreadableError(f"{self.path} cannot be probed, so it is left alone: {stderr}")
        return dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)

    @property
    def index(self) -> int | None:
        """Return the number in the device's label, if it holds one of our file systems."""
        ours = LABEL.fullmatch(self.signature.get("LABEL", ""))
        return int(ours[1]) if ours and self.signature.get("TYPE") == "xfs" else None

    @property
    def member_of(self) -> str | None:
        """Return the UUID of the array that the device's superblock names, running or not."""
        member = self.signature.get("TYPE") == "linux_raid_member"
        return self.signature.get("UUID") if member else None

    @property
    def pool(self) -> str | None:
        """Return the kind of pool that the device is a member of, in use or not."""
        kind = self.signature.get("TYPE", "")
        if kind == "btrfs":
            with open(self.path, "rb") as device:
                device.seek(BTRFS_DEVICES)
                return kind if int.from_bytes(device.read(8), "little") != 1 else None
        return kind if POOLED.fullmatch(kind) else None

    @property
    def over_fabrics(self) -> bool:
        """Return whether this is an NVMe-oF disk.

        In sysfs, its `device` is a controller, or a subsystem of controllers.
        """
        paths = [*self.sysfs.glob("device/transport"), *self.sysfs.glob("device/nvme*/transport")]
        is_nvme = self.sysfs.name.startswith("nvme")
        return is_nvme and any(path.read_text().strip() != "pcie" for path in paths)

    @property
    def in_our_array(self) -> bool:
        """Whether the device's RAID superblock names the cache's array."""
        return bool(self.member_of) and self.signature.get("LABEL", "").rpartition(":")[2] == ARRAY

    @property
    def ours(self) -> bool:
        """Whether the device holds a cache file system, or is in the cache's array."""
        return self.in_our_array or self.index is not None

    @cached_property
    def partitions(self) -> list[Disk]:
        names = sorted(marker.parent.name for marker in self.sysfs.glob("*/partition"))
        return [Disk(str(DEV / name)) for name in names]

    @property
    def parts(self) -> list[Disk]:
        """The device's partitions, and then the device itself."""
        return [*self.partitions, self]

    @property
    def arrays(self) -> set[str]:
        """Return the assembled arrays that hold the device or one of its partitions."""
        return {str(DEV / md.name) for part in self.parts for md in part.sysfs.glob("holders/md*")}

    @property
    def running(self) -> bool:
        """Return whether this array runs. One that lacks members is assembled but unreadable."""
        state = (self.sysfs / "md/array_state").read_text().strip()
        return state not in ("inactive", "broken", "clear")

    @property
    def mounts(self) -> list[str]:
        """The places at which the device or one of its partitions is mounted."""
        paths = {os.path.realpath(part.path) for part in self.parts}
        rows = [line.split() for line in MOUNTS.read_text().splitlines()]
        return [row[1] for row in rows if row[0][0] == "/" and os.path.realpath(row[0]) in paths]

    def is_claimed(self) -> bool:
        """Return whether the device or a partition is mounted, is swap, or is in a volume.

        The kernel then refuses to open the device exclusively.
        """
        try:
            os.close(os.open(self.path, os.O_RDONLY | os.O_EXCL))
        except OSError:
            return True
        return bool(self.mounts)

    def contents(self) -> str | None:
        """Describe what the device holds, or return None if it has no signature and blank ends."""
        if "PTTYPE" in self.signature:
            return f"a {self.signature['PTTYPE']} partition table"
        if "TYPE" in self.signature:
            return f"a {self.signature['TYPE']} signature"
        with open(self.path, "rb") as device:
            head = device.read(EDGE)
            device.seek(max(device.seek(0, os.SEEK_END) - EDGE, 0))
            return "data of an unknown kind" if any(head) or any(device.read()) else None


def names_in_fstab(devices: list[Disk], line: str) -> bool:
    """Return whether a line of fstab mounts one of these devices."""
    if len(line.split()) < 2 or line.lstrip().startswith("#"):
        return False
    source = line.split()[0].replace('"', "")
    tags = {"UUID": "UUID", "LABEL": "LABEL", "PARTUUID": "PART_ENTRY_UUID"}
    tag, _, value = source.partition("=")
    return any(
        device.signature.get(tags[tag]) == value
        if tag in tags
        else os.path.realpath(source) == os.path.realpath(device.path)
        for device in devices
    )


def erased_with(disks: list[Disk]) -> list[Disk]:
    """Return each device whose contents go when these disks are erased."""
    arrays = [Disk(path) for path in sorted({path for disk in disks for path in disk.arrays})]
    return [part for whole in (*(a for a in arrays if a.running), *disks) for part in whole.parts]


def running_array(disks: list[Disk]) -> Disk | None:
    """Return our array, if it runs and is made of exactly these disks."""
    if all(disk.in_our_array for disk in disks):
        for array in map(Disk, set.intersection(*(disk.arrays for disk in disks))):
            count = array.running and (array.sysfs / "md/raid_disks").read_text().split()[0]
            if count == str(len(disks)):
                return array
    return None


def sort_out(disks: list[Disk], raid: bool) -> tuple[list[Disk], list[Disk]]:
    """Return the devices that keep their file system, and those that are to be formatted."""
    if raid and (array := running_array(disks)):
        disks, raid = [array], False
    kept = [disk for disk in disks if disk.index is not None and not raid]
    return kept, [disk for disk in disks if disk not in kept]


def _uses(devices: list[Disk]) -> str:
    mounts = sorted({place for device in devices for place in device.mounts})
    return f"mounted at {', '.join(mounts)}" if mounts else "as swap or by a volume"


def _system_mounts(disks: list[Disk]) -> list[str]:
    lines, devices = FSTAB.read_text().splitlines() if FSTAB.exists() else [], erased_with(disks)
    places = [line.split()[1] for line in lines if names_in_fstab(devices, line)]
    return [place for place in places if SYSTEM.fullmatch(place)]


def _other_members(members: list[Disk], chosen: list[Disk]) -> list[str]:
    """Return the devices that share an array with `members`, and are not on the chosen disks."""
    chosen_names = {part.sysfs.name for disk in chosen for part in disk.parts}
    uuids = {part.member_of for disk in members for part in disk.parts} - {None}
    arrays, others = {array for disk in members for array in disk.arrays}, []
    for entry in sorted(BLOCK.iterdir()):
        other = Disk(str(DEV / entry.name))
        if entry.name in chosen_names or not os.path.exists(other.path):
            continue
        holders = {str(DEV / md.name) for md in entry.glob("holders/md*")}
        try:
            others += [other.path] if holders & arrays or other.member_of in uuids else []
        except UnreadableError:  # such as a BMC's virtual drive with no medium
            continue
    return others


def _array_name(disk: Disk) -> str | None:
    """Return the name of the foreign arrays that a disk is a member of."""
    superblocks = [part.signature for part in disk.parts if part.member_of]
    labels = sorted({fields.get("LABEL") or fields["UUID"] for fields in superblocks})
    names = [*sorted(disk.arrays), *(f"'{label}'" for label in labels)]
    return " ".join(names) if names and not disk.ours else None


def _refuse_pool(disks: list[Disk]) -> str | None:
    """Return why the disks may not be erased, if one of them belongs to a pool.

    An exported or stopped pool claims no disk, yet erasing one member may destroy all of it.
    """
    for part in erased_with(disks):
        if kind := part.pool:
            return (
                f"{part.path} belongs to a pool or an array ({kind}). Choose another disk, or take "
                "it out with that system's own tools and clear it with 'wipefs --all'"
            )
    return None


def _refuse_array(name: str, members: list[Disk], chosen: list[Disk], wipe: bool) -> str | None:
    what = f"the RAID array {name} of {', '.join(disk.path for disk in members)}"
    arrays = [Disk(path) for path in sorted({path for disk in members for path in disk.arrays})]
    apart = [part for disk in members for part in disk.parts if not part.arrays]
    busy = [device for device in (*arrays, *apart) if device.is_claimed()]
    places = [*_system_mounts(members), *(place for device in busy for place in device.mounts)]
    if system := sorted(set(filter(SYSTEM.fullmatch, places))):
        use = f"is in use by the system, for {', '.join(system)}"
        return f"{what} {use}. Choose other disks in the pool's 'cache'"
    if others := _other_members(members, chosen):
        return (
            f"{what} also has {', '.join(others)}, which the cache does not take. "
            "Choose all of its disks in the pool's 'cache', or none"
        )
    if busy:
        return f"{what} is in use, {_uses(busy)}. End that, and --wipe-disks will erase it"
    if pooled := _refuse_pool(members):
        return pooled
    return None if wipe else f"{what} may hold data; --wipe-disks would stop and erase it"


def _refuse_disk(disk: Disk, wipe: bool) -> str | None:
    if not disk.ours and disk.is_claimed():
        return f"{disk.path} is in use, {_uses([disk])}. End that, or choose another disk"
    if system := _system_mounts([disk]):
        return f"{disk.path} is in use by the system, for {', '.join(system)}. Choose another disk"
    if pooled := _refuse_pool([disk]):
        return pooled
    if not wipe and (contents := disk.contents()):
        contents = "a cache that was laid out differently" if disk.ours else contents
        return f"{disk.path} holds {contents}; --wipe-disks would erase it"
    return None


def judge(kept: list[Disk], new: list[Disk], wipe: bool) -> list[str]:
    """Return the reasons why the disks in `new` may not be formatted."""
    indexes = [disk.index for disk in kept]
    reasons: list[str | None] = [
        f"{d.path} has another disk's cache label" for d in kept if indexes.count(d.index) > 1
    ]
    reasons += [
        f"{disk.path} is an NVMe-oF disk, which other nodes see too. Choose a local one"
        for disk in (*kept, *new)
        if disk.over_fabrics
    ]
    arrays: dict[str, list[Disk]] = {}
    for disk in new:
        if name := _array_name(disk):
            arrays.setdefault(name, []).append(disk)
        else:
            reasons.append(_refuse_disk(disk, wipe))
    reasons += [_refuse_array(name, members, new, wipe) for name, members in arrays.items()]
    return [reason for reason in reasons if reason]


def refusals(paths: list[str], raid: bool, wipe: bool) -> list[str]:
    """Return the reasons why pre-flight refuses these disks.

    An array of ours that has only to be assembled is left to the role.
    """
    disks = [Disk(path) for path in paths]
    try:
        if raid and all(disk.in_our_array and not disk.arrays for disk in disks):
            return []
        return judge(*sort_out(disks, raid), wipe)
    except UnreadableError as error:
        return [str(error)]
