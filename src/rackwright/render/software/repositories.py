"""The vendors' package repositories."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from rackwright.core.availability import numbers
from rackwright.core.systems import System
from rackwright.plan.vendors import Repository, vendors
from rackwright.spec.software import through_mirror

_DOCA = "https://linux.mellanox.com/public/repo/doca"
_EPEL = "https://dl.fedoraproject.org/pub/epel"
_ROCKY_VAULT = "https://dl.rockylinux.org/vault/rocky"


def vendor_repositories(
    system: System, sources: Mapping[str, str], mirror: str | None
) -> dict[str, dict[str, Any]]:
    """Return these package sources' repositories, in the form of the spec's `repositories`."""
    return {
        name: {
            "url": through_mirror(url, mirror),
            "suite": suite,
            "key": key and through_mirror(key, mirror),
            "trusted": False,
        }
        for name, url, suite, key in _repositories(system, sources)
    }


def kernel_vault(system: System, mirror: str | None) -> dict[str, str] | None:
    """Return the repository in Rocky's vault that has the running kernel's headers.

    Rocky's mirrors keep one point release. The kernel's name tells which one it came with.
    """
    release = re.search(r"\.el9_(\d+)", system.kernel)
    if system.name != "rocky-9" or not release:
        return None
    url = f"{_ROCKY_VAULT}/9.{release[1]}/AppStream/{system.architecture}/os"
    key = "file:///etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky-9"
    return {"url": through_mirror(url, mirror), "key": key}


def _doca_key(system: System, version: str) -> str:
    """Return the key's file name. apt repositories published after 3.3.0 have a new key."""
    release = numbers(version)
    rotated = release >= (3, 4) or (3, 2, 3) <= release < (3, 3)
    return "doca_keyring.gpg" if system.apt and rotated else "GPG-KEY-Mellanox.pub"


def _repositories(system: System, sources: Mapping[str, str]) -> Iterator[Repository]:
    machine, arm = system.architecture, system.architecture == "aarch64"
    if not system.apt:  # for dkms
        yield Repository(
            "epel", f"{_EPEL}/9/Everything/{machine}", "", f"{_EPEL}/RPM-GPG-KEY-EPEL-9"
        )
    for vendor in vendors().values():
        yield from vendor.repositories(system, sources)
    if version := sources.get("doca"):
        url = f"{_DOCA}/{version}/{system.doca}/{'arm64-sbsa' if arm else machine}"
        yield Repository("doca", url, "./", f"{url}/{_doca_key(system, version)}")
    if version := sources.get("kubernetes"):
        url = f"https://pkgs.k8s.io/core:/stable:/v{version.rpartition('.')[0]}"
        if system.apt:
            yield Repository("kubernetes", f"{url}/deb", "/", f"{url}/deb/Release.key")
        else:
            yield Repository("kubernetes", f"{url}/rpm", "", f"{url}/rpm/repodata/repomd.xml.key")
            docker = "https://download.docker.com/linux/"
            docker += "rhel" if system.name == "rhel-9" else "centos"
            yield Repository("containerd", f"{docker}/9/{machine}/stable", "", f"{docker}/gpg")
