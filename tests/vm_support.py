"""One QEMU guest with Debian's kernel, in a network namespace with no route out.

Its management ports are cabled, through QEMU's hubs, to a bond and a bridge in a namespace of the
same guest, which plays the access switch.
"""

import json
import os
import shutil
import subprocess
import sys
import time

from rackwright.core.errors import StepFailedError
from rackwright.core.files import write_atomic
from rackwright.lab.images.recipes import SIMULATED, bootstrap, cache_name
from rackwright.runners.ssh import run_over_ssh
from rackwright.runners.tools.cache import cached, run

from lab_support import RACKWRIGHT

ADDRESS, GATEWAY = "192.0.2.2", "192.0.2.1"
MACS = ["52:54:00:00:00:01", "52:54:00:00:00:02"]
PACKAGES = (
    "linux-image-amd64,systemd,systemd-sysv,dbus,udev,kmod,openssh-server,python3,sudo,iproute2,"
    "procps,netbase,netplan.io,chrony,pciutils,auditd,lldpd,mdadm,xfsprogs,e2fsprogs,fdisk,nftables,"
    "rdma-core,ibverbs-providers,ibverbs-utils,infiniband-diags,containernetworking-plugins"
)
SWITCH = """#!/bin/sh -e
ip netns add switch
inside() { ip -n switch "$@"; }
inside link add br0 type bridge
inside link add lag type bond mode 802.3ad lacp_rate fast miimon 100
for port in 5 6 7; do ip link set enp0s$port netns switch; done
inside link set enp0s5 master lag
inside link set enp0s6 master lag
for link in lag enp0s7; do inside link set $link master br0 up; done
inside link set br0 up
"""
FILES = {
    "etc/hostname": "blank\n",
    "etc/hosts": "127.0.0.1 localhost blank\n",
    "etc/fstab": "LABEL=system / ext4 defaults 0 0\n",
    "etc/sudoers.d/ops": "ops ALL=(ALL) NOPASSWD:ALL\n",
    "etc/systemd/network/05-first.network": (
        f"[Match]\nName=enp0s3\n[Network]\nAddress={ADDRESS}/24\nGateway={GATEWAY}\n"
    ),
    "etc/systemd/system/switch.service": (
        "[Unit]\nDefaultDependencies=no\nAfter=local-fs.target sys-subsystem-net-devices-enp0s7.device\n"
        "Wants=sys-subsystem-net-devices-enp0s7.device\n"
        "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStartPre=udevadm settle\n"
        "ExecStart=/usr/local/sbin/switch\n[Install]\nWantedBy=multi-user.target\n"
    ),
    "usr/local/sbin/switch": SWITCH,
    "usr/local/sbin/dcb": (SIMULATED / "dcb.sh").read_text(),  # virtio has no PFC
}


def guest_root():
    def build(folder):
        bootstrap(folder / "root", "apt", PACKAGES, print)
        run(["chroot", folder / "root", "useradd", "-m", "-s/bin/bash", "-p*", "ops"])

    return cached(cache_name("guest", PACKAGES), build) / "root"


class Machine:
    """A running guest. Its maker sets `folder`, `console`, `address`, `holder` and `qemu`."""

    def inside(self, *words):
        return ["nsenter", f"--target={self.holder.pid}", "--net", *map(str, words)]

    def shell(self, command):
        ssh = self.inside(
            *(
                "ssh",
                "-F",
                os.devnull,
                "-i",
                self.folder / "id",
                "-oBatchMode=yes",
                "-oConnectTimeout=10",
            ),
            *(f"-oUserKnownHostsFile={self.folder}/known_hosts", "-oServerAliveInterval=10"),
        )
        return run_over_ssh(ssh, "ops", self.address, "sudo sh -es", command)

    def wait(self, after=None):
        """Returns the boot id, once it is no longer `after`."""
        deadline = time.monotonic() + 400
        while time.monotonic() < deadline and self.qemu.poll() is None:
            try:
                boot = self.shell(
                    "systemctl is-system-running --wait >&2 || :; cat /proc/sys/kernel/random/boot_id"
                )
                if boot != after:
                    return boot
            except StepFailedError:
                time.sleep(2)
        raise AssertionError(self.console.read_text(errors="replace")[-3000:])

    def rackwright(self, command, *options, expect=0):
        done = subprocess.run(
            self.inside(RACKWRIGHT, command, "fleet.yaml", "--json", *options),
            cwd=self.folder,
            env=os.environ
            | {"ANSIBLE_SSH_ARGS": "-oControlMaster=no"},  # none may outlive the test
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert expect in (None, done.returncode), done.stdout[-4000:] + done.stderr[-4000:]
        return json.loads(done.stdout)


class Guest(Machine):
    def __init__(self, folder, disks):
        """`disks` gives the size of each NVMe disk by its serial, besides the system's."""
        self.folder, self.root = folder, guest_root()
        self.address, self.console = ADDRESS, folder / "console"
        self._install()
        for serial, size in disks.items():
            run(["truncate", "-s", size, folder / f"{serial}.img"])
        wire = (
            f"ip link set lo up; ip tuntap add tap0 mode tap; ip address add {GATEWAY}/24 dev tap0"
        )
        clock = "from rackwright.lab.time_server import serve; serve(); print(flush=True); input()"
        self.holder = subprocess.Popen(
            [
                "unshare",
                "--net",
                "sh",
                "-ec",
                f'{wire}; ip link set tap0 up; exec "$0" -c "$1"',
                sys.executable,
                clock,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline(), "the namespace was not made"
        self.qemu = subprocess.Popen(
            self.inside(*self._command(["SYSTEM", *disks])), stdin=subprocess.DEVNULL
        )

    def _install(self):
        tree = self.folder / "tree"
        run(["cp", "-a", self.root, tree])
        run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", self.folder / "id"])
        keys = {"home/ops/.ssh/authorized_keys": (self.folder / "id.pub").read_text()}
        for name, text in (FILES | keys).items():
            write_atomic(
                tree / name,
                text,
                0o755 if text[:2] == "#!" else 0o440 if "sudoers" in name else 0o644,
            )
        run(["chroot", tree, "systemctl", "enable", "systemd-networkd", "switch"])
        run(["chroot", tree, "systemctl", "mask", "systemd-networkd-wait-online", "e2scrub_reap"])
        host_key = (tree / "etc/ssh/ssh_host_ed25519_key.pub").read_text()
        (self.folder / "known_hosts").write_text(f"{ADDRESS} {host_key}")
        run(["mke2fs", "-qt", "ext4", "-Lsystem", "-d", tree, self.folder / "SYSTEM.img", "8G"])
        shutil.rmtree(tree)

    def _command(self, serials):
        words = [
            *("qemu-system-x86_64", "-accel", "tcg", "-M", "q35", "-m", "1536", "-smp", "2"),
            *("-nodefaults", "-display", "none", "-serial", f"file:{self.console}"),
            *("-kernel", self.root / "vmlinuz", "-initrd", self.root / "initrd.img"),
            *("-append", "root=LABEL=system rw console=ttyS0 quiet mitigations=off"),
        ]
        nics = {3: 0, 4: 1, 5: 0, 6: 1, 7: None, 0x10: 2, 0x11: 3}  # hubs, by PCI slot
        for number, (slot, hub) in enumerate(nics.items(), 1):
            cable = (
                "tap,ifname=tap0,script=no,downscript=no" if hub is None else f"hubport,hubid={hub}"
            )
            card = f"addr={slot:x},mac=52:54:00:00:00:{number:02},speed=10000,duplex=full,romfile="
            words += [
                "-netdev",
                f"{cable},id=n{slot}",
                "-device",
                f"virtio-net-pci,netdev=n{slot},{card}",
            ]
        for slot, serial in enumerate(serials, 0x14):
            words += [
                "-drive",
                f"file={self.folder}/{serial}.img,format=raw,if=none,cache=unsafe,id={serial}",
            ]
            words += ["-device", f"nvme,drive={serial},serial={serial},addr={slot:x}"]
        return words

    def stop(self):
        for process in (self.qemu, self.holder):
            process.kill()
            process.communicate()
        for image in self.folder.glob("*.img"):
            image.unlink()
