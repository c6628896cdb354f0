"""Two QEMU guests and a Debian root for Ceph, on a bridge in a network namespace with no route out.

The guest `node` is a worker of the fleet. The guest `filer` is not: its kernel serves NFS and
NVMe over TCP, and it is the second client of every store.
"""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager

from rackwright.core.files import write_atomic
from rackwright.lab.images.recipes import bootstrap, cache_name
from rackwright.runners.tools.cache import cached, run

from vm_support import Machine

BRIDGE = "192.0.2.1"
ADDRESSES = {"node": ["192.0.2.2"], "filer": ["192.0.2.3", "192.0.2.4", "192.0.2.5"]}
MACS = {name: f"52:54:00:00:01:{number:02}" for number, name in enumerate(ADDRESSES, 1)}
PACKAGES = (
    "linux-image-amd64,systemd,systemd-sysv,dbus,udev,kmod,openssh-server,python3,sudo,iproute2,"
    "procps,netbase,curl,e2fsprogs,xfsprogs,nfs-kernel-server,nvme-cli,"
    "ceph-mon,ceph-osd,ceph-mgr,ceph-mds,radosgw"
)
FILES = {
    "etc/hosts": f"127.0.0.1 localhost {' '.join(ADDRESSES)}\n",
    "etc/sudoers.d/ops": "ops ALL=(ALL) NOPASSWD:ALL\n",
    **{
        f"etc/systemd/network/{name}.network": (
            f"[Match]\nMACAddress={MACS[name]}\n[Network]\nLinkLocalAddressing=no\n"
            + "".join(f"Address={address}/24\n" for address in addresses)
        )
        for name, addresses in ADDRESSES.items()
    },
}
UNUSED = (
    "ceph.target ceph-crash.service radosgw.service e2scrub_reap.service e2scrub_all.timer "
    "apt-daily.timer apt-daily-upgrade.timer fstrim.timer getty.target"
)
DISK = "8G"
KERNEL = "root=/dev/vda rw console=ttyS0 quiet mitigations=off no_timer_check"
WIRING = f"""
ip link set lo up
ip link add br0 up type bridge; ip address add {BRIDGE}/24 dev br0
for guest in {" ".join(ADDRESSES)}; do ip tuntap add $guest mode tap; ip link set $guest master br0 up; done
echo; read _
"""


def debian_root():
    def build(folder):
        bootstrap(folder / "root", "apt", PACKAGES, print)

    return cached(cache_name("stores", PACKAGES), build) / "root"


def guest_disk():
    """A folder with the guests' disk and the key that logs in to them."""

    def build(folder):
        tree = folder / "tree"
        run(["cp", "-a", debian_root(), tree])
        run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", folder / "id"])
        run(["chroot", tree, "useradd", "-m", "-s/bin/bash", "-p*", "ops"])
        keys = {"home/ops/.ssh/authorized_keys": (folder / "id.pub").read_text()}
        for name, text in (FILES | keys).items():
            write_atomic(tree / name, text, 0o440 if "sudoers" in name else 0o644)
        (tree / "etc/hostname").unlink(missing_ok=True)
        for words in ("enable systemd-networkd", "disable nfs-server", f"mask {UNUSED}"):
            run(["chroot", tree, "systemctl", *words.split()])
        host_key = (tree / "etc/ssh/ssh_host_ed25519_key.pub").read_text()
        known = "".join(f"{addresses[0]} {host_key}" for addresses in ADDRESSES.values())
        (folder / "known_hosts").write_text(known)
        run(["mke2fs", "-qt", "ext4", "-d", tree, folder / "disk.img", DISK])
        shutil.rmtree(tree)

    return cached(cache_name("stores-guest", PACKAGES, FILES, UNUSED, DISK), build)


class StoreGuest(Machine):
    def __init__(self, folder, holder, name):
        self.folder, self.holder, self.address = folder, holder, ADDRESSES[name][0]
        self.console, root = folder / f"{name}.console", debian_root()
        kernel = f"{KERNEL} systemd.hostname={name}"
        command = self.inside(
            *("qemu-system-x86_64", "-accel", "tcg,tb-size=128", "-M", "q35", "-m", "512"),
            *("-nodefaults", "-display", "none", "-serial", f"file:{self.console}"),
            *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img", "-append", kernel),
            *("-drive", f"file={guest_disk()}/disk.img,format=raw,if=virtio,snapshot=on"),
            *("-netdev", f"tap,id=wire,ifname={name},script=no,downscript=no"),
            *("-device", f"virtio-net-pci,netdev=wire,mac={MACS[name]},romfile="),
        )
        self.qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()


class Network:
    def __init__(self, holder):
        self.holder = holder

    def inside(self, *words):
        return ["nsenter", f"--target={self.holder.pid}", "--net", *map(str, words)]


@contextmanager
def bridged_network():
    command = ["unshare", "--net", "sh", "-ec", WIRING]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "the namespace was not made"
        yield Network(holder)


@contextmanager
def guests(folder, network):
    """Both, booting."""
    for name in ("id", "known_hosts"):
        shutil.copy(guest_disk() / name, folder)
    with ExitStack() as stack:
        made = {}
        for name in ADDRESSES:
            made[name] = StoreGuest(folder, network.holder, name)
            stack.callback(made[name].stop)
        yield made
