"""Each operating system's unattended installer."""

from typing import Literal, NamedTuple

from rackwright.spec.access import Boot


class Installer(NamedTuple):
    kind: Literal["autoinstall", "preseed", "kickstart"]
    answers: str
    """The name under which a node fetches its answers."""
    source: str
    kernel: str | None
    initrd: str | None
    """None where they come out of the ISO, with which they have to agree."""


def installer(system: str, boot: Boot) -> Installer:
    source = boot.source.rstrip("/")
    if system.startswith("ubuntu"):
        return Installer("autoinstall", "user-data", source, boot.kernel, boot.initrd)
    if system.startswith("debian"):
        images = f"{source}/dists/bookworm/main/installer-amd64/current/images/netboot"
        kernel, initrd = (f"{images}/debian-installer/amd64/{n}" for n in ("linux", "initrd.gz"))
        return Installer(
            "preseed", "preseed.cfg", source, boot.kernel or kernel, boot.initrd or initrd
        )
    kernel, initrd = (f"{source}/images/pxeboot/{name}" for name in ("vmlinuz", "initrd.img"))
    return Installer(
        "kickstart", "kickstart.cfg", source, boot.kernel or kernel, boot.initrd or initrd
    )
