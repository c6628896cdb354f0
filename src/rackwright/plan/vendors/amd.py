"""AMD's Instinct GPUs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rackwright.agent.facts import Facts
from rackwright.agent.parsers import rocm_smi
from rackwright.agent.state.accelerators import Gpus
from rackwright.agent.vendors.amd import NEEDS
from rackwright.core.availability import numbers
from rackwright.core.systems import System
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.accelerators import installs_drivers
from rackwright.plan.vendors import Repository, Vendor, gpu_traits
from rackwright.spec.vendors import Software
from rackwright.spec.vendors.amd import settings

_HOME = "https://repo.radeon.com"
_SUITES = {
    "ubuntu-22.04": "jammy",
    "ubuntu-24.04": "noble",
    "debian-12": "jammy",
    "debian-13": "noble",
}


class Amd(Vendor):
    """AMD needs no `override`: its plugin passes device files, and it has no runtime here."""

    title = "AMD"
    role = "amd_driver"
    kernel_arguments = ("iommu=pt",)
    locked_versions = {"amdgpu": ("amd", "driver"), "rocm": ("amd", "rocm")}
    uses_nccl = True  # RCCL reads NCCL's settings, and its tests are nccl-tests
    component = "amd-gpu-operator"
    device_files = "/dev/kfd /dev/dri/renderD*"
    device_variables = ("AMD_VISIBLE_DEVICES",)
    discovery_needs = NEEDS

    def with_driver(self, gpus: Gpus, cluster: ClusterPlan, pool: str, *, has_rails: bool) -> Gpus:
        driver = settings(cluster.spec.software).driver
        return replace(gpus, driver=driver) if installs_drivers(cluster) else gpus

    def sources(self, software: Software) -> dict[str, str]:
        return {"amdgpu": settings(software).driver, "rocm": settings(software).rocm}

    def repositories(self, system: System, sources: Mapping[str, str]) -> Iterator[Repository]:
        if not sources.get("amdgpu"):
            return
        driver, rocm = _folder(sources["amdgpu"]), _folder(sources["rocm"])
        key = f"{_HOME}/rocm/rocm.gpg.key"
        suite = f"{_SUITES[system.name] if system.apt else ''} main"
        folder = "ubuntu" if system.apt else f"el/$amdgpu_release/main/{system.architecture}"
        yield Repository("amdgpu", f"{_HOME}/amdgpu/{driver}/{folder}", suite, key)
        folder = f"apt/{rocm}" if system.apt else f"el9/{rocm}/main"
        yield Repository("rocm", f"{_HOME}/rocm/{folder}", suite, key)

    def packages(self, system: System) -> dict[str, list[str]]:
        # amdgpu links to DRM helpers, which Ubuntu packs apart in kernels before 6.15.
        is_apart = system.name.startswith("ubuntu") and numbers(system.kernel) < (6, 15)
        helpers = [f"linux-modules-extra-{system.kernel}"] if is_apart else []
        return {"amd": [*system.header_packages, *helpers, "amdgpu-dkms"], "rocm": ["rocm-smi-lib"]}

    def summary(self, software: Software) -> str:
        return f"amdgpu {settings(software).driver}"

    def discover(self, facts: Facts) -> dict[str, Any]:
        report = rocm_smi.parse_report(facts.output("rocm-smi"))
        return gpu_traits(report.gpus, report.driver)

    def is_model(self, names: Sequence[str], reported: str) -> bool:
        """Match on the model's last word too, since the name comes from the node's PCI database.

        One such name is "Aqua Vanjaram [Instinct MI300X]".
        """
        words = reported.replace("]", " ").split()
        return reported in names or any(name.split()[-1] in words for name in names)


VENDOR = Amd()


def _folder(release: str) -> str:
    """Return the release's folder in AMD's repositories: 6.4.0 is in 6.4."""
    return release.removesuffix(".0") if release.count(".") == 2 else release
