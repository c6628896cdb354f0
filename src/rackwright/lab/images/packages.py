"""The lab's apt repositories of real programs: Debian's own, and Kubernetes."""

import os
import shutil
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.lab.images import roots
from rackwright.lab.images.debs import UNITS, Package, add_archive, unit, write_index
from rackwright.lab.images.recipes import cache_name, kubernetes_programs
from rackwright.runners.tools.cache import cached
from rackwright.runners.tools.debian import download, private_apt

_DEBIAN = (
    "nginx ca-certificates "
    "containerd runc containernetworking-plugins nftables xfsprogs lldpd chrony keepalived curl "
    "openssl network-manager dnsmasq-base ipxe isc-dhcp-client pciutils mdadm mstflint "
    "rdma-core ibverbs-providers ibverbs-utils infiniband-diags opensm"
)
_CNI_PLUGINS = ("ptp", "host-local", "loopback")


def debian_repository(progress: Progress) -> Path:
    """Download the Debian packages that the roles install, and return a folder for the mirror."""

    def build(folder: Path) -> None:
        root, work = roots.machine_root("node", progress), folder / "apt"
        progress("fetching Debian's packages for the lab's repository")
        apt = private_apt(
            work,
            root / "var/lib/dpkg/status",
            Dir__Etc__SourceList=root.parent / "sources.list",
            Dir__Etc__SourceParts=os.devnull,
            Dir__Etc__TrustedParts=root / "etc/apt/trusted.gpg.d",
        )
        for archive in download(apt, work, _DEBIAN.split()):
            add_archive(archive, folder / "debian")
        shutil.rmtree(work)
        write_index(folder / "debian")

    return cached(cache_name("debian", _DEBIAN, roots.KINDS["node"]), build)


_KUBELET_UNIT = unit(
    "kubelet",
    "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\n"
    "ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml "
    "--kubeconfig=/etc/kubernetes/kubelet.conf "
    "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS\n"
    "Restart=always\nRestartSec=2",
    "After=containerd.service\nStartLimitIntervalSec=0\n",
)


def kubernetes_repository(progress: Progress, version: str) -> Path:
    """Package conda-forge's builds under Kubernetes' names, and return a folder for the mirror."""

    def build(folder: Path) -> None:
        programs, repository = kubernetes_programs(progress, version), folder / "kubernetes"
        for name in ("kubeadm", "kubectl"):
            Package(name, version, name, {f"usr/bin/{name}": programs / name}).build(repository)
        Package(
            "kubelet",
            version,
            "kubelet",
            {"usr/bin/kubelet": programs / "kubelet", f"{UNITS}/kubelet.service": _KUBELET_UNIT},
            links={f"opt/cni/bin/{name}": f"/usr/lib/cni/{name}" for name in _CNI_PLUGINS},
            fields={"Depends": "containernetworking-plugins"},
            after_install="systemctl enable kubelet",
        ).build(repository)
        write_index(repository)

    return cached(cache_name("kubernetes", version, _KUBELET_UNIT, _CNI_PLUGINS), build)
