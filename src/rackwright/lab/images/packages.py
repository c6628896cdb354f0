"""The lab's three apt repositories: Debian's own, Kubernetes, and the simulated hardware tools."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from rackwright.lab.images import roots
from rackwright.lab.images.debs import Package, add_archive, write_index
from rackwright.lab.images.recipes import (
    KUBERNETES,
    SIMULATED,
    cache_name,
    kubernetes_programs,
)
from rackwright.progress import Progress
from rackwright.tools.cache import cached
from rackwright.tools.debian import download, private_apt

DRIVERS = ("580.95.05", "580.178.04")
_DEBIAN = "containerd runc containernetworking-plugins nftables xfsprogs lldpd"
_CNI_PLUGINS = ("ptp", "host-local", "loopback")
_UNITS = "lib/systemd/system"


def debian_repository(progress: Progress) -> Path:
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


def _unit(description: str, service: str, unit: str = "") -> str:
    return (
        f"[Unit]\nDescription={description}\n{unit}\n[Service]\n{service}\n\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )


_KUBELET_UNIT = _unit(
    "kubelet",
    "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\n"
    "ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml "
    "--kubeconfig=/etc/kubernetes/kubelet.conf "
    "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS\n"
    "Restart=always\nRestartSec=2",
    "After=containerd.service\nStartLimitIntervalSec=0\n",
)


def kubernetes_repository(progress: Progress) -> Path:
    """conda-forge's builds, under the package names that the Kubernetes project uses."""

    def build(folder: Path) -> None:
        programs, repository = kubernetes_programs(progress), folder / "kubernetes"
        for name in ("kubeadm", "kubectl"):
            Package(name, KUBERNETES, name, {f"usr/bin/{name}": programs / name}).build(repository)
        Package(
            "kubelet",
            KUBERNETES,
            "kubelet",
            {"usr/bin/kubelet": programs / "kubelet", f"{_UNITS}/kubelet.service": _KUBELET_UNIT},
            links={f"opt/cni/bin/{name}": f"/usr/lib/cni/{name}" for name in _CNI_PLUGINS},
            fields={"Depends": "containernetworking-plugins"},
            after_install="systemctl enable kubelet",
        ).build(repository)
        write_index(repository)

    return cached(cache_name("kubernetes", KUBERNETES, _KUBELET_UNIT, _CNI_PLUGINS), build)


def simulated_repository(progress: Progress) -> Path:
    packages = [*_nic_packages(), *(p for version in DRIVERS for p in _driver_packages(version))]
    packages += [
        Package(f"linux-headers-{os.uname().release.lower()}", "1.0", "Simulated: empty"),
        Package(
            "nvidia-container-toolkit",
            "1.0",
            "Simulated: gives a container the simulated nvidia-smi",
            {
                "usr/bin/nvidia-container-runtime": _script("nvidia-container-runtime.sh"),
                "usr/libexec/nvidia-container-hook": _script("nvidia_container_hook.py"),
            },
        ),
    ]

    def build(folder: Path) -> None:
        progress("packaging the simulated GPU and NIC tools")
        for package in packages:
            package.build(folder / "simulated")
        write_index(folder / "simulated")

    return cached(cache_name("simulated", packages), build)


def _script(name: str) -> str:
    return (SIMULATED / name).read_text()


def _nic_packages() -> Iterator[Package]:
    unit = _unit(
        "Simulated /sys/class/infiniband",
        "Type=oneshot\nRemainAfterExit=yes\nExecStart=/usr/libexec/simulated-rdma",
    )
    yield Package(
        "rdma-core",
        "1.0",
        "Simulated: RDMA ports in sysfs, and a dcb that accepts settings for a veth",
        {
            "usr/libexec/simulated-rdma": _script("rdma_sysfs.py"),
            "usr/local/sbin/dcb": _script("offload.sh"),
            f"{_UNITS}/simulated-rdma.service": unit,
        },
        after_install="systemctl enable --now simulated-rdma",
    )
    for name in ("ibverbs-providers", "ibverbs-utils", "infiniband-diags"):
        yield Package(name, "1.0", "Simulated: empty")


def _driver_packages(version: str) -> Iterator[Package]:
    tools = _script("nvidia.py").replace("@VERSION@", version)
    pin = "nvidia-driver-pinning"
    yield Package(
        f"{pin}-{version}",
        "1.0",
        "Simulated: pins the driver's packages",
        {
            "etc/apt/preferences.d/nvidia-driver-pin": (
                f"Package: *nvidia*\nPin: version {version}*\nPin-Priority: 1000\n"
            )
        },
        fields={"Provides": pin, "Conflicts": pin, "Replaces": pin},
    )
    yield Package(
        "libnvidia-ml1",
        version,
        "Simulated: nvidia-smi, and a kernel module that is only a file under /run",
        {
            "usr/bin/nvidia-smi": tools,
            "lib/modprobe.d/simulated-nvidia.conf": (
                "install nvidia /usr/bin/nvidia-modprobe\n"
                "remove nvidia /usr/bin/nvidia-modprobe --unload\n"
            ),
            f"{_UNITS}/nvidia-persistenced.service": _unit(
                "Simulated NVIDIA persistence daemon",
                "Type=forking\nRuntimeDirectory=nvidia-persistenced\n"
                "ExecStart=/usr/bin/nvidia-persistenced --no-persistence-mode",
            ),
        },
        links={f"usr/bin/nvidia-{name}": "nvidia-smi" for name in ("modprobe", "persistenced")},
    )
    depends = {"Depends": f"libnvidia-ml1 (= {version}-1)"}
    yield Package("nvidia-open", version, "Simulated: the driver", fields=depends)
    yield Package(
        "nvidia-fabricmanager",
        version,
        "Simulated: Fabric Manager, which starts only beside its own driver version",
        {
            "usr/bin/nv-fabricmanager": tools,
            f"{_UNITS}/nvidia-fabricmanager.service": _unit(
                "Simulated NVIDIA Fabric Manager",
                "Type=forking\nExecStart=/usr/bin/nv-fabricmanager",
            ),
        },
    )
