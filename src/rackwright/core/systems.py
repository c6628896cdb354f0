"""The operating systems that the roles support."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class System:
    name: str
    family: Literal["debian", "redhat"]
    doca: str
    linux: str
    """The kernel series that its installer puts in."""
    codename: str = ""
    architecture: str = "x86_64"
    kernel: str = "KERNEL"
    """A machine's `uname -r`, or a placeholder where no machine has been asked."""

    @property
    def apt(self) -> bool:
        """Return whether the system installs packages with apt, and not with dnf."""
        return self.family == "debian"

    @property
    def header_packages(self) -> list[str]:
        """Return the packages that building a module for the running kernel needs."""
        if self.apt:
            kernel = self.kernel if self.kernel == System.kernel else self.kernel.lower()
            return [f"linux-headers-{kernel}"]
        # dkms requires kernel-devel-matched, and the newest of those would bring a new kernel.
        kinds = ("devel", "devel-matched")
        return [*(f"kernel-{kind}-{self.kernel}" for kind in kinds), "kernel-headers"]


SYSTEMS = {
    system.name: system
    for system in (
        System("ubuntu-22.04", "debian", "ubuntu22.04", "5.15"),
        System("ubuntu-24.04", "debian", "ubuntu24.04", "6.8"),
        System("debian-12", "debian", "debian12", "6.1", "bookworm"),
        System("debian-13", "debian", "debian13", "6.12", "trixie"),
        System("rhel-9", "redhat", "rhel9", "5.14"),
        System("rocky-9", "redhat", "rhel9", "5.14"),
        System("centos-stream-9", "redhat", "rhel9", "5.14"),
    )
}


def system_name(distribution: str, version: str) -> str:
    """Return a system's name, supported or not, from os-release's fields or Ansible's facts."""
    name = distribution.lower()
    name = {"redhat": "rhel", "centos": "centos-stream"}.get(name, name)
    return f"{name}-{version if name == 'ubuntu' else version.partition('.')[0]}"


def system_of(distribution: str, version: str, architecture: str, kernel: str) -> System:
    """Return a supported system with one machine's architecture and kernel release."""
    system = SYSTEMS[system_name(distribution, version)]
    return replace(system, architecture=architecture, kernel=kernel)
