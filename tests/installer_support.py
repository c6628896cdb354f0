"""A site for a network install: a boot server, a mirror, a BMC and one QEMU machine.

All of it is in one network namespace with no route out. The boot server is a systemd container.
"""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from rackwright.core.files import write_atomic
from rackwright.lab import cgroups, time_server
from rackwright.lab.images.recipes import bootstrap, cache_name
from rackwright.runners.ssh import run_over_ssh
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.debian import download, private_apt

from bmcs import PASSWORD, emulated_bmc
from installer_archive import archive, sign
from installer_udebs import DIALOG, udebs, write_netboot
from simulated_ipmi import qemu_bmc

SERVER, ADDRESS, BMC, MAC = "192.0.2.1", "192.0.2.10", "198.51.100.10", "52:54:00:00:00:10"
MIRROR, ARCHIVE = f"http://{SERVER}:8080", "archive.example.com/debian"
RACKWRIGHT = Path(sys.executable).with_name("rackwright")
SERVER_PACKAGES = "systemd,systemd-sysv,dbus,openssh-server,python3,sudo,iproute2,dnsmasq-base,ipxe"
WIRING = f"""
ip link set lo up; ip address add {BMC}/32 dev lo
ip tuntap add tap0 mode tap; ip address add {SERVER}/24 dev tap0; ip link set tap0 up
exec "$@"
"""
# The host's kernel settings, clock and devices are out of the container's reach.
CONTAINER = """
mount -t overlay overlay -o "lowerdir=$0,upperdir=upper,workdir=work" root; cd root
mount -t tmpfs -o mode=755 tmpfs dev
for name in null zero random urandom tty; do cp -a /dev/$name dev; done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts; ln -s pts/ptmx dev/ptmx
mount -t sysfs -o ro sysfs sys; mount -t cgroup2 cgroup sys/fs/cgroup
mount -t proc proc proc; mount --bind -o ro proc/sys proc/sys
mkdir -p old; pivot_root . old; umount -l /old; mount --make-rshared /
exec env -i container=test /usr/bin/setpriv --bounding-set=-sys_time,-sys_module /lib/systemd/systemd
"""


def serve(*folders):
    """The site's mirror and its clock, until standard input closes."""

    class Mirror(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            self.directory = "/"
            name = super().translate_path(path).removeprefix(f"/{ARCHIVE}")
            return next(filter(os.path.isfile, (folder + name for folder in folders)), "")

    time_server.serve()
    Thread(target=ThreadingHTTPServer((SERVER, 8080), Mirror).serve_forever, daemon=True).start()
    os.write(1, b"serving\n")
    sys.stdin.read()


def _server_image():
    def build(folder):
        bootstrap(folder / "root", "apt", SERVER_PACKAGES, print)

    return cached(cache_name("boot-server", SERVER_PACKAGES), build) / "root"


def _firmware():
    def build(folder):
        (folder / "status").touch()
        for package in download(private_apt(folder, folder / "status"), folder, ["ovmf"]):
            run(["dpkg-deb", "-x", package, folder])

    return cached("tools/ovmf", build) / "usr/share/OVMF"


@contextmanager
def _process(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def blank_disk(path, gib):
    with path.open("wb") as image:
        image.truncate(gib << 30)
    return path


def factory_raid(images, level, *, partitioned):
    """Makes the images an md array, with the version 1.2 superblock of the kernel's md_p.h."""
    array, start = os.urandom(16), 2048 if partitioned else 0
    for number, path in enumerate(images):
        sectors = path.stat().st_size // 512 - start
        block, data = bytearray(512), sectors - 2048
        geometry = (level, 0, data, 0 if level == 1 else 1024, len(images))
        struct.pack_into("<II8x16s32sQIIQII", block, 0, 0xA92B4EFC, 1, array, b"dgx", 1, *geometry)
        struct.pack_into("<QQQ8xI4x16s", block, 128, 2048, data, 8, number, os.urandom(16))
        struct.pack_into("<QQqII", block, 192, 1, 1, -1, 0, len(images))
        struct.pack_into(f"<{len(images)}H", block, 256, *range(len(images)))
        struct.pack_into("<I", block, 216, sum(divmod(sum(struct.unpack("<128I", block)), 2**32)))
        with path.open("r+b") as image:
            if partitioned:
                image.write(struct.pack("<446x4xB3xII48xH", 0xFD, start, sectors, 0xAA55))
            os.pwrite(image.fileno(), block, (start + 8) * 512)
            os.pwrite(image.fileno(), b"the site's data", (start + 2048) * 512)


class Site(ExitStack):
    def __init__(self, folder, disks, *, uefi):
        """`disks` are the machine's images, each named after its serial."""
        super().__init__()
        self.folder, self.disks, self.uefi, self.qemu = folder, disks, uefi, None

    def open(self, packages):
        """The mirror has `packages` besides the base system."""
        own, folders = self.folder / "mirror", [udebs(), archive(packages)]
        write_netboot(own, sign(own, folders))
        folders.append(own)
        program = "import sys, installer_support; installer_support.serve(*sys.argv[1:])"
        self.holder = self.enter_context(
            _process(
                [
                    "unshare",
                    "--net",
                    "sh",
                    "-ec",
                    WIRING,
                    "sh",
                    sys.executable,
                    "-c",
                    program,
                    *folders,
                ],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.enter_context((self.folder / "mirror.log").open("w")),
            )
        )
        assert self.holder.stdout.readline(), (self.folder / "mirror.log").read_text()
        self._start_server()
        (led := self.folder / "led").write_text("Off")
        self.ipmi = self.enter_context(qemu_bmc(self.folder / "ipmi", led))
        self.certificate = self.enter_context(
            emulated_bmc(self.folder / "bmc", BMC, 443, self.inside(), led)
        )

    def inside(self, *words):
        return ["nsenter", f"--target={self.holder.pid}", "--net", *map(str, words)]

    def _start_server(self):
        home, image = self.folder / "server", _server_image()
        for part in ("upper", "work", "root"):
            (home / part).mkdir(parents=True)
        run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", self.folder / "id"])
        self.public_key = (self.folder / "id.pub").read_text().strip()
        write_atomic(home / "upper/root/.ssh/authorized_keys", self.public_key)
        host_key = (image / "etc/ssh/ssh_host_ed25519_key.pub").read_text()
        write_atomic(self.folder / "known_hosts", f"{SERVER} {host_key}")
        (parent,) = (found.own for found in cgroups.hierarchies() if found.type == "cgroup2")
        cgroup = parent / f"rackwright-installer-{os.getpid()}"
        cgroup.mkdir()
        self.callback(cgroups.remove, cgroup)
        unshare = "unshare --cgroup --mount --uts --ipc --pid --fork --kill-child"
        enter = f'echo 0 >{cgroup}/cgroup.procs; exec {unshare} sh -ec "$0" "$1"'
        self.enter_context(_process(self.inside("sh", "-ec", enter, CONTAINER, image), cwd=home))
        self.shell("systemctl is-system-running --wait || :", SERVER, attempts=60)

    def shell(self, command, address=ADDRESS, attempts=1):
        ssh = self.inside(
            *("ssh", "-F", os.devnull, "-i", self.folder / "id", "-oBatchMode=yes"),
            *(f"-oUserKnownHostsFile={self.folder}/known_hosts", "-oConnectTimeout=60"),
            f"-oConnectionAttempts={attempts}",
        )
        return run_over_ssh(ssh, "root", address, "sh -es", command)

    def _bmc(self):
        """The emulator's system, as any Redfish client sees it."""
        curl = self.inside("curl", "-fsS", "--noproxy", "*", "--cacert", self.certificate, "-K-")

        def get(path):
            login = f'user = "admin:{PASSWORD}"'
            return json.loads(run([*curl, f"https://{BMC}{path}"], input=login))

        return get(get("/redfish/v1/Systems")["Members"][0]["@odata.id"])

    def _start_machine(self, *, network):
        words = [
            *("qemu-system-x86_64", "-accel", "tcg", "-M", "q35", "-m", "2048", "-smp", "1"),
            *("-nodefaults", "-display", "none", "-no-reboot", "-device", "virtio-rng-pci"),
            *("-chardev", f"file,id=log,path={self.folder}/console,append=on"),
            *("-serial", "chardev:log", "-netdev", "tap,id=n,ifname=tap0,script=no,downscript=no"),
            *self.ipmi,
        ]
        card = f"virtio-net-pci,netdev=n,mac={MAC}" + ",bootindex=0" * network
        words += ["-device", card + ",romfile=" * self.uefi]  # UEFI has PXE of its own
        if self.uefi:
            variables = self.folder / "nvram"
            if not variables.exists():
                shutil.copy(_firmware() / "OVMF_VARS_4M.fd", variables)
            for file in (f"{_firmware()}/OVMF_CODE_4M.fd,readonly=on", variables):
                words += ["-drive", f"if=pflash,format=raw,file={file}"]
        for disk in self.disks:
            words += ["-drive", f"file={disk},format=raw,if=none,cache=unsafe,id={disk.stem}"]
            words += ["-device", f"nvme,drive={disk.stem},serial={disk.stem}"]
        self.qemu = self.enter_context(_process(self.inside(*words), stdin=subprocess.DEVNULL))

    def _tend_machine(self):
        """The machine starts as its BMC is told, and a reboot is from its own boot order."""
        if self.qemu is None:
            if (system := self._bmc())["PowerState"] == "On":
                self._start_machine(network=system["Boot"]["BootSourceOverrideTarget"] == "Pxe")
        elif self.qemu.poll() is not None:
            assert self.qemu.returncode == 0, "QEMU failed"
            self._start_machine(network=False)
        missing = re.findall(r'/pool/(\S+) \S+" 404', (self.folder / "mirror.log").read_text())
        assert not missing, f"the mirror lacks {missing}"
        assert DIALOG not in self.console(), self.console()[-5000:]

    def console(self):
        path = self.folder / "console"
        return path.read_text(errors="replace") if path.exists() else ""

    def rackwright(self, command, *options, expect=0):
        """Fails as soon as the installer stops at a question."""
        out, err = (self.folder / f"{command}.{kind}" for kind in ("json", "log"))
        environment = {
            "RACKWRIGHT_BMC_PASSWORD": PASSWORD,
            "ANSIBLE_SSH_ARGS": "-oControlMaster=no",  # none may outlive the test
        }
        with (
            out.open("w") as stdout,
            err.open("w") as stderr,
            _process(
                self.inside(RACKWRIGHT, command, "fleet.yaml", "--json", *options),
                cwd=self.folder,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            ) as process,
        ):
            while process.poll() is None:
                self._tend_machine()
                time.sleep(1)
        said = out.read_text()[-4000:] + err.read_text()[-4000:]
        assert expect in (None, process.returncode), said
        return json.loads(out.read_text())
