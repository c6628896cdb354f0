"""Each operating system's unattended installer."""

from typing import Literal, NamedTuple

from rackwright.spec.access import Boot

_SUITES = {"debian-12": "bookworm", "debian-13": "trixie"}
UBUNTU_ARCHIVES = {
    "primary": "http://archive.ubuntu.com/ubuntu",
    "security": "http://security.ubuntu.com/ubuntu",
}


class Installer(NamedTuple):
    kind: Literal["autoinstall", "preseed", "kickstart"]
    answers: str
    """The name under which a node fetches its answers."""
    source: str
    kernel: str | None
    initrd: str | None
    """Both are None where they come out of the ISO, with which they have to agree."""
    suite: str | None = None
    """Debian's name for the release."""


def installer(system: str, boot: Boot) -> Installer:
    """Return an operating system's kind of installer, with the URLs that it boots from."""
    source = boot.source.rstrip("/")
    if system.startswith("ubuntu"):
        return Installer("autoinstall", "user-data", source, boot.kernel, boot.initrd)
    if system.startswith("debian"):
        suite = _SUITES[system]
        images = f"{source}/dists/{suite}/main/installer-amd64/current/images/netboot"
        kernel, initrd = (f"{images}/debian-installer/amd64/{n}" for n in ("linux", "initrd.gz"))
        return Installer(
            "preseed", "preseed.cfg", source, boot.kernel or kernel, boot.initrd or initrd, suite
        )
    kernel, initrd = (f"{source}/images/pxeboot/{name}" for name in ("vmlinuz", "initrd.img"))
    return Installer(
        "kickstart", "kickstart.cfg", source, boot.kernel or kernel, boot.initrd or initrd
    )
