"""NVIDIA's GPUs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.parsers import nvidia_smi
from rackwright.agent.state.accelerators import Gpus
from rackwright.core.availability import numbers
from rackwright.core.systems import System
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.accelerators import installs_drivers
from rackwright.plan.nodes.gpu_access import NVIDIA_VARIABLE, Override, owns_nvidia_runtime
from rackwright.plan.vendors import Program, Repository, Vendor, gpu_traits
from rackwright.spec.vendors import Software
from rackwright.spec.vendors.nvidia import settings

LOCKED_DRIVER = "nvidia-driver"
_CUDA = "https://developer.download.nvidia.com/compute/cuda/repos"
_DEBIAN = "http://deb.debian.org/debian"
_TOOLKIT = "https://nvidia.github.io/libnvidia-container"
_FIRST_PIN = (580, 105)
"""NVIDIA's pinning packages came with branch 590, so older releases of 580 may have none."""
_GKE_PATHS = {
    # GKE mounts the driver under /usr/local/nvidia, and no loader's cache knows of it.
    "PATH": "/usr/local/nvidia/bin:/usr/local/bin:/usr/bin:/bin",
    "LD_LIBRARY_PATH": "/usr/local/nvidia/lib64",
}


class Nvidia(Vendor):
    title = "NVIDIA"
    role = "nvidia_driver"
    kernel_arguments = ("iommu=pt",)
    locked_versions = {LOCKED_DRIVER: ("nvidia", "driver")}
    uses_nccl = True
    prefers_infiniband = True
    component = "gpu-operator"
    device_variables = (NVIDIA_VARIABLE, "NVIDIA_IMEX_CHANNELS")
    discovery_needs = Needs(
        {"nvidia-smi": nvidia_smi.COMMAND, "nvlink": nvidia_smi.NVLINK}, omit=nvidia_smi.NEEDS.omit
    )
    discovers_board = True

    @property
    def bringup_keys(self) -> list[str]:
        """All but the driver's version, which the operator in an adopted cluster is given too."""
        return ["nvidia.source", "nvidia.modules", "nvidia.gpudirect", "nvidia.storage"]

    def with_driver(self, gpus: Gpus, cluster: ClusterPlan, pool: str, *, has_rails: bool) -> Gpus:
        software, model = cluster.spec.software, cluster.accelerator(pool)
        assert model
        nvidia, nvswitch = settings(software), cluster.server(pool).nvswitch
        open_modules = nvidia.modules == "open" if nvidia.modules else model.open_modules
        gpus = replace(gpus, open_modules=open_modules, source=nvidia.source)
        if not installs_drivers(cluster):
            is_stated = "driver" in nvidia.model_fields_set and not cluster.spec.adopt
            return replace(gpus, driver=nvidia.driver) if is_stated else gpus
        usual = "dma-buf" if open_modules else "peermem" if software.rdma.stack == "doca" else None
        return replace(
            gpus,
            driver=nvidia.driver,
            fabric_manager=nvswitch,
            nvlsm=nvswitch and model.nvlsm,
            gpudirect=(nvidia.gpudirect or usual) if has_rails else None,
            storage=nvidia.storage,
        )

    def sources(self, software: Software) -> dict[str, str]:
        return {settings(software).source: settings(software).driver}

    def repositories(self, system: System, sources: Mapping[str, str]) -> Iterator[Repository]:
        is_arm = system.architecture == "aarch64"
        if "nvidia" in sources:
            folder = re.sub("[-.]", "", system.name) if system.apt else "rhel9"
            url = f"{_CUDA}/{folder}/{'sbsa' if is_arm else system.architecture}"
            key = "cuda-archive-keyring.gpg" if system.apt else "D42D0685.pub"
            key = "8793F200.pub" if system.name == "debian-13" else key  # it has no keyring file
            yield Repository("nvidia", url, "/", f"{url}/{key}")
        if "debian" in sources:
            parts = "contrib non-free non-free-firmware"
            yield Repository("debian", _DEBIAN, f"{system.codename} {parts}", None)
            suite = f"{system.codename}-security {parts}"
            yield Repository("debian-security", f"{_DEBIAN}-security", suite, None)
            if "kubernetes" in sources:  # the CUDA repository would bring a second set of drivers
                url = f"{_TOOLKIT}/stable/deb/{'arm64' if is_arm else 'amd64'}"
                yield Repository("nvidia-toolkit", url, "/", f"{_TOOLKIT}/gpgkey")

    def node_packages(self, system: System, gpus: Gpus) -> list[str]:
        if not gpus.driver:
            return []
        options = (gpus.open_modules, gpus.fabric_manager, gpus.nvlsm, gpus.storage, gpus.source)
        names = nvidia_packages(system, gpus.driver, *options)
        return [*names.first, *(f"{name}={gpus.driver}" for name in names.pinned), *names.later]

    def summary(self, software: Software) -> str:
        return f"NVIDIA driver {settings(software).driver}"

    def has_device_plugin(self, cluster: ClusterPlan) -> bool:
        """Return whether the plugin is on. A cluster that we build has it without the operator."""
        return cluster.spec.platform.device_plugin.enabled

    def test_program(self, cluster: ClusterPlan) -> Program:
        """Return `nvidia-smi -L`, in an image that the cluster uses already.

        The runtime brings nvidia-smi, which needs glibc. Both images have glibc.
        """
        command = ("nvidia-smi", "-L")
        if adopt := cluster.spec.adopt:
            return Program(adopt.probe_image, command, _GKE_PATHS)
        return Program(cluster.spec.platform.device_plugin.image, command, {})

    def override(self, cluster: ClusterPlan) -> Override | None:
        if owns_nvidia_runtime(cluster):
            return None
        return Override(NVIDIA_VARIABLE, "nvidia[.]com/(gpu|mig-.+)([.]shared)?")

    def discover(self, facts: Facts) -> dict[str, Any]:
        report = nvidia_smi.parse_report(facts.output("nvidia-smi"))
        traits = gpu_traits(report.gpus, report.driver)
        with suppress(UnreadableError, LookupError, ValueError, TypeError):
            if links := nvidia_smi.parse_nvlinks(facts.output("nvlink")):
                traits["NVLinks"] = min(map(len, links.values()))
        return traits

    def discovered_software(self, driver: str) -> dict[str, Any]:
        return {"nvidia": {"driver": driver}} if re.fullmatch(r"\d+\.\d+(\.\d+)?", driver) else {}


VENDOR = Nvidia()


@dataclass(frozen=True)
class NvidiaPackages:
    first: list[str]
    """For a transaction of their own: a pin counts only once it is installed."""
    pinned: list[str]
    """At the driver's full version, and held."""
    later: list[str]
    """These have version series of their own, and move to the newest with each driver."""
    stream: str | None
    """The dnf module stream."""
    own_pin: bool
    """NVIDIA has no pinning package for this version, so the role writes apt's pin."""
    replaces: str | None = None
    """A pattern for packages that could stay beside `pinned`, and must not."""


def nvidia_packages(
    system: System,
    version: str,
    open_modules: bool,
    fabric_manager: bool = False,
    nvlsm: bool = False,
    storage: bool = False,
    source: str = "nvidia",
) -> NvidiaPackages:
    """Return the driver's packages, whose names change with the system and the driver's branch."""
    branch = int(version.split(".")[0])
    switches = _nvswitch_packages(system, branch) if fabric_manager else []
    if source == "debian":
        return _debian_packages(system, open_modules, storage, switches)
    driver = "nvidia-open" if open_modules else "cuda-drivers"
    if system.name.startswith("ubuntu") and branch < 590:
        driver += f"-{branch}"
    pin = [f"nvidia-driver-pinning-{version}"] if numbers(version) >= _FIRST_PIN else []
    first, later = system.header_packages + (pin if system.apt else ["dkms"]), []
    if nvlsm:
        first.append("infiniband-diags")
        later.append("nvlsm")
    if storage:
        later.append("nvidia-gds")
    stream = f"nvidia-driver:{branch}-{'open' if open_modules else 'dkms'}"
    return NvidiaPackages(
        first=first,
        pinned=[driver, *switches],
        later=later,
        stream=None if system.apt else stream,
        own_pin=system.apt and not pin,
    )


def _nvswitch_packages(system: System, branch: int) -> list[str]:
    if branch >= 580:
        return ["nvidia-fabricmanager", "libnvidia-nscq"]
    manager = f"nvidia-fabricmanager-{branch}" if system.apt else "nvidia-fabric-manager"
    return [manager, f"libnvidia-nscq-{branch}"]


def _debian_packages(
    system: System, open_modules: bool, storage: bool, switches: list[str]
) -> NvidiaPackages:
    modules = "nvidia-open-kernel" if open_modules else "nvidia-kernel"
    tools = ["nvidia-smi", "libcuda1", "libnvidia-cfg1"]
    return NvidiaPackages(
        first=system.header_packages,
        pinned=[f"{modules}-dkms", f"{modules}-support", *tools, *switches],
        later=["nvidia-persistenced", "nvidia-fs-dkms"] if storage else ["nvidia-persistenced"],
        stream=None,
        own_pin=True,
        replaces="^nvidia-(open-)?kernel-(dkms|support)$",
    )
