"""Package names, which change with the distribution and, for NVIDIA's, with the driver branch."""

from dataclasses import dataclass

from rackwright.core.availability import numbers
from rackwright.core.systems import System

_FIRST_PIN = (580, 105)
"""NVIDIA's pinning packages came with branch 590, so older releases of 580 may have none."""

_NAMES = {  # by purpose: Debian's and Ubuntu's, then RHEL's
    "base": ("chrony pciutils sudo", "chrony pciutils sudo python3-dnf-plugin-versionlock"),
    "audit": ("auditd", "audit"),
    "netplan": ("netplan.io", ""),
    "networkmanager": ("network-manager", "NetworkManager"),
    "lldp": ("lldpd", "lldpd"),
    "inbox": (
        "rdma-core ibverbs-providers ibverbs-utils infiniband-diags",
        "rdma-core libibverbs libibverbs-utils infiniband-diags",
    ),
    "doca": ("{headers} doca-ofed", "{headers} doca-ofed"),
    "mstflint": ("mstflint", "mstflint"),
    "opensm": ("opensm", "opensm"),
    "amd": ("{headers} {extra_modules} amdgpu-dkms", "{headers} amdgpu-dkms"),
    "rocm": ("rocm-smi-lib", "rocm-smi-lib"),
    "ascend": ("{headers} dkms gcc make", "{headers} dkms gcc make"),
    "xfs": ("xfsprogs", "xfsprogs"),
    "cache_group": ("nginx openssl ca-certificates", "nginx openssl ca-certificates"),
    "raid": ("mdadm", "mdadm"),
    "nfs": ("nfs-common", "nfs-utils"),
    "nvme": ("nvme-cli", "nvme-cli"),
    "lvm": ("lvm2", "lvm2"),
    "containerd": ("containerd runc", "containerd.io"),
    "toolkit": ("nvidia-container-toolkit", "nvidia-container-toolkit"),
    "member": ("nftables", "nftables"),
    "control": ("openssl", "openssl"),
    "vip": ("keepalived curl", "keepalived"),
    "kubernetes": ("kubeadm kubectl kubelet", "kubeadm kubectl kubelet"),
    "python": ("python3", "python3.11"),
    "ipmi": ("ipmitool", "ipmitool"),
    "iso": ("libarchive-tools", "bsdtar"),
    "boot": ("dnsmasq-base ipxe", "dnsmasq ipxe-bootimgs-x86"),
}


def packages(system: System, *purposes: str) -> list[str]:
    words = " ".join(_NAMES[purpose][0 if system.apt else 1] for purpose in purposes)
    return words.format(
        headers=" ".join(_headers(system)), extra_modules=_extra_modules(system)
    ).split()


def _extra_modules(system: System) -> str:
    """amdgpu links to DRM helpers, which Ubuntu packs apart in kernels before 6.15."""
    apart = system.name.startswith("ubuntu") and numbers(system.kernel) < (6, 15)
    return f"linux-modules-extra-{system.kernel}" if apart else ""


def _headers(system: System) -> list[str]:
    if system.apt:
        kernel = system.kernel if system.kernel == System.kernel else system.kernel.lower()
        return [f"linux-headers-{kernel}"]
    # dkms requires kernel-devel-matched, and the newest of those would bring a new kernel.
    return [f"kernel-{kind}-{system.kernel}" for kind in ("devel", "devel-matched")] + [
        "kernel-headers"
    ]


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
    branch, switches = int(version.split(".")[0]), []
    if fabric_manager and branch >= 580:
        switches = ["nvidia-fabricmanager", "libnvidia-nscq"]
    elif fabric_manager:
        manager = f"nvidia-fabricmanager-{branch}" if system.apt else "nvidia-fabric-manager"
        switches = [manager, f"libnvidia-nscq-{branch}"]
    if source == "debian":
        modules = "nvidia-open-kernel" if open_modules else "nvidia-kernel"
        tools = ["nvidia-smi", "libcuda1", "libnvidia-cfg1"]
        return NvidiaPackages(
            first=_headers(system),
            pinned=[f"{modules}-dkms", f"{modules}-support", *tools, *switches],
            later=["nvidia-persistenced"] + ["nvidia-fs-dkms"] * storage,
            stream=None,
            own_pin=True,
            replaces="^nvidia-(open-)?kernel-(dkms|support)$",
        )
    driver = "nvidia-open" if open_modules else "cuda-drivers"
    if system.name.startswith("ubuntu") and branch < 590:
        driver += f"-{branch}"
    pin = [f"nvidia-driver-pinning-{version}"] if numbers(version) >= _FIRST_PIN else []
    return NvidiaPackages(
        first=_headers(system) + (pin if system.apt else ["dkms"]) + ["infiniband-diags"] * nvlsm,
        pinned=[driver, *switches],
        later=["nvlsm"] * nvlsm + ["nvidia-gds"] * storage,
        stream=None
        if system.apt
        else f"nvidia-driver:{branch}-{'open' if open_modules else 'dkms'}",
        own_pin=system.apt and not pin,
    )
