"""The root file systems of blank nodes and switches."""

import shutil
from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress
from rackwright.lab.images.recipes import SIMULATED, bootstrap, cache_name
from rackwright.runners.tools.cache import cached, run

_COMMON = "systemd,systemd-sysv,dbus,openssh-server,python3,iproute2,iputils-ping,procps,netbase"
KINDS = {
    "node": f"{_COMMON},udev,kmod,sudo,netplan.io,ibsim-utils,libumad2sim0",
    "switch": f"{_COMMON},frr,frr-pythontools,lldpd,ethtool",
}
_MASKED = (
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.timer",
    "dpkg-db-backup.timer",
    "systemd-networkd-wait-online.service",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "sys-kernel-config.mount",
    "sys-fs-fuse-connections.mount",
    "dev-hugepages.mount",
    "systemd-binfmt.service",
    "proc-sys-fs-binfmt_misc.automount",
    "systemd-journald-audit.socket",
    "systemd-pstore.service",
    "console-getty.service",
)
_FILES = {
    "etc/machine-id": "",
    "etc/hostname": "blank\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/resolv.conf": "nameserver 127.0.0.1\n",
    # containerd's shims outlive its unit, and would hold a reboot up for 90 s.
    "etc/systemd/system.conf.d/lab.conf": "[Manager]\nDefaultTimeoutStopSec=3s\n",
    "etc/dpkg/dpkg.cfg.d/lab": "force-unsafe-io\n",
    # A moved cable is noticed in seconds, not minutes.
    "etc/lldpd.d/lab.conf": "configure lldp tx-interval 2\n",
    # The clock is the host's, so chrony only watches it.
    "etc/systemd/system/chrony.service.d/lab.conf": (
        "[Unit]\nConditionCapability=\n\n[Service]\nExecStart=\nExecStart=!/usr/sbin/chronyd -x\n"
    ),
    # Without udev, systemd never sees a disk appear and so never mounts what fstab lists.
    "etc/systemd/system/lab-fstab.service": (
        "[Unit]\nDescription=Mount fstab's disks, in place of udev\n"
        "DefaultDependencies=no\nBefore=local-fs.target\n\n"
        "[Service]\nType=oneshot\nExecStart=-/bin/mount --all\n\n"
        "[Install]\nWantedBy=local-fs.target\n"
    ),
}


def machine_root(kind: str, progress: Progress) -> Path:
    """Build the root file system of a blank `node` or `switch` once, and return its folder."""

    def build(folder: Path) -> None:
        progress(f"building the {kind} image with mmdebstrap")
        root = folder / "root"
        bootstrap(root, "apt", KINDS[kind], progress)
        for name, content in _FILES.items():
            write_atomic(root / name, content)
        # The spec names the package sources, and each machine gets a host key of its own.
        (root / "etc/apt/sources.list").rename(folder / "sources.list")
        for path in root.glob("etc/ssh/ssh_host_*"):
            path.unlink()
        run(["chroot", root, "systemctl", "mask", *_MASKED])
        run(["chroot", root, "systemctl", "enable", "systemd-networkd", "lab-fstab"])
        for tool in ("dcb", "tc", "sensors") if kind == "switch" else ():
            shutil.copyfile(SIMULATED / "offload.sh", root / "usr/local/sbin" / tool)
            (root / "usr/local/sbin" / tool).chmod(0o755)

    inputs = (KINDS[kind], _MASKED, _FILES, SIMULATED / "offload.sh")
    return cached(cache_name(kind, *inputs), build) / "root"
