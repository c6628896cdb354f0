"""The vendors' package repositories."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from rackwright.core.availability import numbers
from rackwright.core.systems import System
from rackwright.spec.software import through_mirror

_AMD = "https://repo.radeon.com"
_DEBIAN = "http://deb.debian.org/debian"
_TOOLKIT = "https://nvidia.github.io/libnvidia-container"
_DOCA = "https://linux.mellanox.com/public/repo/doca"
_EPEL = "https://dl.fedoraproject.org/pub/epel"
_ROCKY_VAULT = "https://dl.rockylinux.org/vault/rocky"


def vendor_repositories(
    system: System, vendors: Mapping[str, str], mirror: str | None
) -> dict[str, dict[str, Any]]:
    """In the form of the spec's `repositories`."""
    return {
        name: {
            "url": through_mirror(url, mirror),
            "suite": suite,
            "key": key and through_mirror(key, mirror),
            "trusted": False,
        }
        for name, url, suite, key in _sources(system, vendors)
    }


def kernel_vault(system: System, mirror: str | None) -> dict[str, str] | None:
    """Rocky's mirrors keep one point release. The kernel's name tells which one it came with."""
    release = re.search(r"\.el9_(\d+)", system.kernel)
    if system.name != "rocky-9" or not release:
        return None
    url = f"{_ROCKY_VAULT}/9.{release[1]}/AppStream/{system.architecture}/os"
    key = "file:///etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky-9"
    return {"url": through_mirror(url, mirror), "key": key}


def _doca_key(system: System, version: str) -> str:
    """The apt repositories that were published after 3.3.0 are signed with a new key."""
    release = numbers(version)
    rotated = release >= (3, 4) or (3, 2, 3) <= release < (3, 3)
    return "doca_keyring.gpg" if system.apt and rotated else "GPG-KEY-Mellanox.pub"


def _amd_folder(version: str) -> str:
    """Release 6.4.0 is in the folder 6.4."""
    return version.removesuffix(".0") if version.count(".") == 2 else version


def _sources(
    system: System, vendors: Mapping[str, str]
) -> Iterator[tuple[str, str, str, str | None]]:
    machine, arm = system.architecture, system.architecture == "aarch64"
    if not system.apt:  # for dkms
        yield "epel", f"{_EPEL}/9/Everything/{machine}", "", f"{_EPEL}/RPM-GPG-KEY-EPEL-9"
    if "nvidia" in vendors:
        url = "https://developer.download.nvidia.com/compute/cuda/repos"
        url += f"/{system.nvidia}/{'sbsa' if arm else machine}"
        key = "cuda-archive-keyring.gpg" if system.apt else "D42D0685.pub"
        key = "8793F200.pub" if system.name == "debian-13" else key  # it has no keyring file
        yield "nvidia", url, "/", f"{url}/{key}"
    if "debian" in vendors:
        parts = "contrib non-free non-free-firmware"
        yield "debian", _DEBIAN, f"{system.codename} {parts}", None
        yield "debian-security", f"{_DEBIAN}-security", f"{system.codename}-security {parts}", None
        if "kubernetes" in vendors:  # NVIDIA's CUDA repository would bring a second set of drivers
            url = f"{_TOOLKIT}/stable/deb/{'arm64' if arm else 'amd64'}"
            yield "nvidia-toolkit", url, "/", f"{_TOOLKIT}/gpgkey"
    if version := vendors.get("doca"):
        url = f"{_DOCA}/{version}/{system.doca}/{'arm64-sbsa' if arm else machine}"
        yield "doca", url, "./", f"{url}/{_doca_key(system, version)}"
    if driver := vendors.get("amdgpu"):
        driver, rocm = _amd_folder(driver), _amd_folder(vendors["rocm"])
        key, suite = f"{_AMD}/rocm/rocm.gpg.key", f"{system.amd} main"
        folder = "ubuntu" if system.apt else f"el/$amdgpu_release/main/{machine}"
        yield "amdgpu", f"{_AMD}/amdgpu/{driver}/{folder}", suite, key
        folder = f"apt/{rocm}" if system.apt else f"el9/{rocm}/main"
        yield "rocm", f"{_AMD}/rocm/{folder}", suite, key
    if version := vendors.get("kubernetes"):
        url = f"https://pkgs.k8s.io/core:/stable:/v{version.rpartition('.')[0]}"
        if system.apt:
            yield "kubernetes", f"{url}/deb", "/", f"{url}/deb/Release.key"
        else:
            yield "kubernetes", f"{url}/rpm", "", f"{url}/rpm/repodata/repomd.xml.key"
            docker = "https://download.docker.com/linux/"
            docker += "rhel" if system.name == "rhel-9" else "centos"
            yield "containerd", f"{docker}/9/{machine}/stable", "", f"{docker}/gpg"
