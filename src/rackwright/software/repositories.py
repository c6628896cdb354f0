"""The vendors' package repositories."""

from collections.abc import Iterator, Mapping
from typing import Any

from rackwright.software.systems import System
from rackwright.spec.software import through_mirror

_AMD = "https://repo.radeon.com"
_DOCA = "https://linux.mellanox.com/public/repo/doca"
_EPEL = "https://dl.fedoraproject.org/pub/epel"


def vendor_repositories(
    system: System, vendors: Mapping[str, str], mirror: str | None
) -> dict[str, dict[str, Any]]:
    """In the form of the spec's `repositories`."""
    return {
        name: {
            "url": through_mirror(url, mirror),
            "suite": suite,
            "key": through_mirror(key, mirror),
            "trusted": False,
        }
        for name, url, suite, key in _sources(system, vendors)
    }


def _sources(system: System, vendors: Mapping[str, str]) -> Iterator[tuple[str, str, str, str]]:
    machine, arm = system.architecture, system.architecture == "aarch64"
    if not system.apt:  # for dkms
        yield "epel", f"{_EPEL}/9/Everything/{machine}", "", f"{_EPEL}/RPM-GPG-KEY-EPEL-9"
    if "nvidia" in vendors:
        url = "https://developer.download.nvidia.com/compute/cuda/repos"
        url += f"/{system.nvidia}/{'sbsa' if arm else machine}"
        key = "cuda-archive-keyring.gpg" if system.apt else "D42D0685.pub"
        yield "nvidia", url, "/", f"{url}/{key}"
    if version := vendors.get("doca"):
        url = f"{_DOCA}/{version}/{system.doca}/{'arm64-sbsa' if arm else machine}"
        yield "doca", url, "./", f"{url}/GPG-KEY-Mellanox.pub"
    if driver := vendors.get("amdgpu"):
        rocm, key, suite = vendors["rocm"], f"{_AMD}/rocm/rocm.gpg.key", f"{system.amd} main"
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
