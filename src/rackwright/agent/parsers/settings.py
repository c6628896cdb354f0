"""Small line-by-line formats."""

import re
import shlex

from rackwright.agent.facts import UnreadableError
from rackwright.agent.unknown import Unknown

_MOUNT = re.compile(r"\d+ \d+ \d+:\d+ \S+ \S+ .* - \S+ \S* \S.*")


def nccl_conf(text: str) -> dict[str, str]:
    """Return the file's settings as NCCL reads them.

    Nothing is trimmed, comments start in column 1, and a key's first value wins.
    """
    settings: dict[str, str] = {}
    for line in text.split("\n"):
        key, equals, value = line.partition("=")
        if equals and not line.startswith("#"):
            settings.setdefault(key, value)
    return settings


def fstab(text: str) -> dict[str, str]:
    """Map each mount point in /etc/fstab to its source."""
    rows = [line.split() for line in text.splitlines() if not line.lstrip().startswith("#")]
    return {row[1]: row[0] for row in rows if len(row) > 1}


def mount_table(text: str) -> str:
    """Return the text of /proc/self/mountinfo, or raise if a line of it is no mount.

    Only if every line is understood does an unlisted mount point show that nothing is mounted
    there.
    """
    for line in text.removesuffix("\n").split("\n"):
        if not _MOUNT.fullmatch(line):
            raise UnreadableError(f"mountinfo: a line is not understood: {Unknown(line)}")
    return text


def mounts(text: str) -> dict[str, str]:
    """Map each mount point in /proc/self/mountinfo to the device on top."""
    rows = [line.partition(" - ") for line in text.splitlines()]
    return {left.split()[4]: right.split()[1] for left, _, right in rows if right}


def mount_types(text: str) -> dict[str, str]:
    """Map each mount point in /proc/self/mountinfo to the type of the file system on top."""
    rows = [line.partition(" - ") for line in text.splitlines()]
    return {left.split()[4]: right.split()[0] for left, _, right in rows if right}


def mount_options(text: str) -> dict[str, set[str]]:
    """Map each mount point in mountinfo to the options of its top mount and file system."""
    rows = [line.split() for line in text.splitlines()]
    return {row[4]: {*row[5].split(","), *row[-1].split(",")} for row in rows}


def properties(text: str) -> dict[str, str]:
    """Return the KEY=VALUE lines of a text, such as the output of `systemctl show`."""
    return dict(line.partition("=")[::2] for line in text.splitlines() if "=" in line)


def read_only(text: str) -> set[str]:
    """Return the mount points in /proc/self/mountinfo that cannot be written to."""
    rows = [line.split() for line in text.splitlines()]
    return {row[4] for row in rows if "ro" in (row[5].split(",")[0], row[-1].split(",")[0])}


def stripes(text: str) -> dict[str, set[str]]:
    """Return the disks of each running RAID 0 array in /proc/mdstat."""
    return {
        f"/dev/{array}": {f"/dev/{disk}" for disk in re.findall(r"(\w+)\[\d+\]", members)}
        for array, members in re.findall(r"^(md\w+) : active (?:\(.*\) )?raid0 (.*)", text, re.M)
    }


def kernel_release(text: str) -> str:
    """Return the release in /proc/sys/kernel/osrelease, or raise if it is not one."""
    if not re.fullmatch(r"\d+\.\d+\S*", text.strip()):
        raise UnreadableError(f"the kernel's release is not understood: {Unknown(text)}")
    return text.strip()


def shell_variables(text: str) -> dict[str, str]:
    """Return a file's assignments as a shell reads them.

    It suits os-release, SELinux's config and a profile script.
    """
    words = [word for line in text.splitlines() for word in shlex.split(line, comments=True)]
    return dict(word.partition("=")[::2] for word in words if "=" in word)
