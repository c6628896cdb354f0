"""Package names, which change with the distribution."""

from rackwright.core.systems import System
from rackwright.plan.vendors import vendors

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
    "mstflint": ("mstflint", "mstflint"),
    "opensm": ("opensm", "opensm"),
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
    """Return the names of the packages for these purposes, which may be a vendor's."""
    known = {"doca": [*system.header_packages, "doca-ofed"]}
    known |= {name: names[0 if system.apt else 1].split() for name, names in _NAMES.items()}
    for vendor in vendors().values():
        known |= vendor.packages(system)
    return [name for purpose in purposes for name in known[purpose]]
