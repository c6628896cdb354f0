"""The operating systems that the roles support."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class System:
    name: str
    family: Literal["debian", "redhat"]
    nvidia: str
    """Its folder in NVIDIA's CUDA repository."""
    doca: str
    amd: str
    """Its apt suite in AMD's repositories."""
    linux: str
    """The kernel series that its installer puts in."""
    codename: str = ""
    architecture: str = "x86_64"
    kernel: str = "KERNEL"
    """`uname -r`, where a machine has been asked."""

    @property
    def apt(self) -> bool:
        return self.family == "debian"


SYSTEMS = {
    system.name: system
    for system in (
        System("ubuntu-22.04", "debian", "ubuntu2204", "ubuntu22.04", "jammy", "5.15"),
        System("ubuntu-24.04", "debian", "ubuntu2404", "ubuntu24.04", "noble", "6.8"),
        System("debian-12", "debian", "debian12", "debian12", "jammy", "6.1", "bookworm"),
        System("debian-13", "debian", "debian13", "debian13", "noble", "6.12", "trixie"),
        System("rhel-9", "redhat", "rhel9", "rhel9", "", "5.14"),
        System("rocky-9", "redhat", "rhel9", "rhel9", "", "5.14"),
        System("centos-stream-9", "redhat", "rhel9", "rhel9", "", "5.14"),
    )
}


def system_name(distribution: str, version: str) -> str:
    """Return a system's name, supported or not, from os-release's fields or Ansible's facts."""
    name = distribution.lower()
    name = {"redhat": "rhel", "centos": "centos-stream"}.get(name, name)
    return f"{name}-{version if name == 'ubuntu' else version.partition('.')[0]}"


def system_of(distribution: str, version: str, architecture: str, kernel: str) -> System:
    system = SYSTEMS[system_name(distribution, version)]
    return replace(system, architecture=architecture, kernel=kernel)
