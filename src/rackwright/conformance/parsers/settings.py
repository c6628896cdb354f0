"""Small line-by-line formats."""


def nccl_conf(text: str) -> dict[str, str]:
    """As NCCL reads it: nothing is trimmed, comments start in column 1, and the first one wins."""
    settings: dict[str, str] = {}
    for line in text.split("\n"):
        key, found, value = line.partition("=")
        if found and not line.startswith("#"):
            settings.setdefault(key, value)
    return settings


def fstab(text: str) -> dict[str, str]:
    """The source of each mount point."""
    rows = [line.split() for line in text.splitlines() if not line.lstrip().startswith("#")]
    return {row[1]: row[0] for row in rows if len(row) > 1}


def mounts(text: str) -> dict[str, str]:
    """From /proc/self/mountinfo: the device on top at each mount point."""
    rows = [line.partition(" - ") for line in text.splitlines()]
    return {left.split()[4]: right.split()[1] for left, _, right in rows if right}


def properties(text: str) -> dict[str, str]:
    """`systemctl show`."""
    return dict(line.partition("=")[::2] for line in text.splitlines() if "=" in line)
