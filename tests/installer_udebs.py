"""Debian's netboot installer, and the components (udebs) that it loads once the network is up.

The kernel and the initrd are Debian's. A package cache need not carry udebs, so those are built
here from Debian's signed sources, or repacked from its packages. One component is simulated: see
PARTITIONING. A second cpio archive after the initrd adds the mirror's key, shows the installer's
log and questions on the serial port, and spares the emulated processor some work.
"""

import gzip
import re
import shutil
from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.lab.images.recipes import SUITE, cache_name
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.debian import debian_mirror, debian_program

from installer_archive import KERNEL, RELEASE, release_apt

TOOLS = (
    "build-essential,debhelper,dh-di,po-debconf,pkgconf,libdebconfclient0-dev,libparted-dev,"
    "libdebian-installer4-dev,tzdata,iso-codes,isoquery,e2fsprogs,dosfstools,mdadm,kmod"
)
SOURCES = (
    "apt-setup base-installer clock-setup debian-installer-utils debootstrap finish-install "
    "grub-installer hw-detect os-prober partman-auto partman-base partman-basicfilesystems "
    "partman-basicmethods partman-efi partman-ext3 partman-md partman-target pkgsel tzsetup "
    "user-setup"
)
PROGRAMS = (
    "usr/sbin/mke2fs usr/sbin/mkfs.ext2 usr/sbin/mkfs.ext4 usr/sbin/tune2fs usr/sbin/e2fsck "
    "usr/sbin/mkfs.fat usr/sbin/mdadm usr/lib/x86_64-linux-gnu/libparted.so.2 "
    "usr/lib/x86_64-linux-gnu/libparted-fs-resize.so.0"
)
SETTINGS = "etc/mke2fs.conf usr/lib/udev/rules.d/63-md-raid-arrays.rules"
MODULES = "nvme ext4 crc32c_generic raid0 raid1"
REPACKED = (
    "libparted2-udeb, libparted-fs-resize0-udeb, e2fsprogs-udeb, dosfstools-udeb, mdadm-udeb, "
    "grub-mount-udeb, ext2-modules, ext3-modules, ext4-modules, md-modules, efi-modules, "
    "rdate-udeb, partman-partitioning"
)
PARTITIONING = """# Simulated: the part of partman-partitioning that automatic partitioning calls.
prepare_new_labels() {
    . /lib/partman/lib/md-remove.sh
    device_remove_md "$1"
}
create_new_label() {
    cd "$1"
    if [ -d /sys/firmware/efi ]; then open_dialog NEW_LABEL gpt; else open_dialog NEW_LABEL msdos; fi
    close_dialog
}
"""
DIALOG = "THE INSTALLER ASKS"
WATCH = f"""echo 0 >/proc/sys/kernel/randomize_va_space
tail -f /var/log/syslog >/dev/ttyS0 &
(
    until grep -q '\\[!' /dev/vcs1; do sleep 5; done
    sleep 5
    echo "{DIALOG}: $(tr -cs '!-~' ' ' </dev/vcs1)" >/dev/ttyS0
) &
"""
TRUST = """#!/bin/sh -e
mkdir -p /target/etc/apt/trusted.gpg.d
cp /usr/share/keyrings/archive.gpg /target/etc/apt/trusted.gpg.d/site.gpg
"""
SMALL_KERNEL = f"""d-i base-installer/kernel/image select {KERNEL}
d-i base-installer/initramfs-tools/driver-policy select dep
"""


def builder():
    def build(folder):
        program = debian_program("mmdebstrap", "mmdebstrap", print)
        options = ["--quiet", "--mode=root", "--variant=apt", f"--include={TOOLS}"]
        mirror = debian_mirror(SUITE)
        run(["unshare", "--mount", program, *options, RELEASE, folder / "root", mirror])

    return cached(cache_name("udeb-builder", RELEASE, TOOLS), build) / "root"


def in_builder(folder, script):
    """Runs a script in that folder with the release's own programs, and no network."""
    enter = 'mount --bind "$1" "$0/mnt"; exec chroot "$0" sh -ec "cd /mnt; $2"'
    return run(["unshare", "--mount", "--net", "sh", "-ec", enter, builder(), folder, script])


def _built():
    def build(folder):
        apt = release_apt(folder / "apt", "deb-src")
        run([*apt, "source", "--only-source", "--download-only", *SOURCES.split()], cwd=folder)
        for source in SOURCES.split():
            in_builder(
                folder,
                f"dpkg-source -x {source}_*.dsc tree; cd tree\n"
                # Translations are most of the time that a build takes.
                "rm -f debian/po/*.po\n"
                "DEB_BUILD_OPTIONS=nocheck dpkg-buildpackage -b -d --no-sign; cd ..; rm -r tree",
            )
        shutil.rmtree(folder / "apt")

    return sorted(cached(cache_name("udebs", RELEASE, SOURCES), build).glob("*.udeb"))


def _netboot():
    """`linux`, `initrd.gz`, and that kernel's package unpacked in `kernel`."""

    def build(folder):
        work = folder / "apt"
        apt = release_apt(work)
        run([*apt, "download", "debian-installer-13-netboot-amd64"], cwd=work)
        run(["dpkg-deb", "-x", *work.glob("debian-installer*.deb"), work])
        for name in ("linux", "initrd.gz"):
            (image,) = work.glob(f"usr/lib/*/images/13/amd64/text/debian-installer/amd64/{name}")
            image.rename(folder / name)
        initrd = gzip.decompress((folder / "initrd.gz").read_bytes())
        kernel = re.search(rb"lib/modules/(\d[\w.+-]+)/kernel\0", initrd)[1].decode()
        run([*apt, "download", f"linux-image-{kernel}"], cwd=work)
        run(["dpkg-deb", "-x", *work.glob("linux-image*.deb"), folder / "kernel"])
        (folder / "kernel/lib").symlink_to("usr/lib")
        in_builder(folder, f"depmod -b kernel {kernel}")
        shutil.rmtree(work)

    return cached(cache_name("netboot", RELEASE), build)


def _repack(tree, initrd):
    """One udeb of the programs and kernel modules that the others need, and the initrd lacks."""
    (modules,) = (_netboot() / "kernel/usr/lib/modules").iterdir()
    linked = re.findall(r"=> /(?:usr/)?(\S+)", in_builder(tree, f"cd /; ldd {PROGRAMS}"))
    names = {*PROGRAMS.split(), *SETTINGS.split(), *(f"usr/{library}" for library in linked)}
    files = {name: builder() / name for name in names}
    for line in (modules / "modules.dep").read_text().replace(":", "").splitlines():
        if Path(line.split()[0]).name.partition(".")[0] in MODULES.split():
            files |= {f"usr/lib/modules/{modules.name}/{n}": modules / n for n in line.split()}
    for name, source in files.items():
        if f"{name}\0".encode() not in initrd:
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, tree / name)
    write_atomic(tree / "usr/lib/partman/lib/disk-label.sh", PARTITIONING)
    write_atomic(
        tree / "DEBIAN/control",
        "Package: repacked\nVersion: 1\nArchitecture: amd64\nPriority: standard\nMaintainer: none\n"
        f"Kernel-Version: {modules.name}\nProvides: {REPACKED}\nDescription: repacked programs\n",
    )


def _cpio(files):
    packed = b""
    for name, content in (files | {"TRAILER!!!": b""}).items():
        mode = 0o100755 if content.startswith(b"#!") else 0o100644
        fields = (0, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
        for part in (f"070701{''.join(f'{n:08x}' for n in fields)}{name}\0".encode(), content):
            packed += part + bytes(-len(part) % 4)
    return gzip.compress(packed)


def udebs():
    """Their part of the mirror."""

    def build(folder):
        pool, tree = folder / "pool", folder / "tree"
        for made in (pool, tree):
            made.mkdir()
        for udeb in _built():
            shutil.copy(udeb, pool)
        _repack(tree, gzip.decompress((_netboot() / "initrd.gz").read_bytes()))
        run(["dpkg-deb", "-Zgzip", "--build", tree, pool / "repacked_1_amd64.udeb"])
        shutil.rmtree(tree)
        write_atomic(
            folder / f"dists/{RELEASE}/main/debian-installer/binary-amd64/Packages",
            in_builder(folder, "dpkg-scanpackages --type udeb pool"),
        )

    return cached(cache_name("udeb-pool", RELEASE, Path(__file__)), build)


def write_netboot(folder, key):
    """The kernel and the initrd, where Debian's archive has them."""
    additions = {
        "usr/share/keyrings/archive.gpg": key,
        "usr/lib/base-installer.d/10trust": TRUST.encode(),
        "usr/lib/debian-installer-startup.d/S99watch": WATCH.encode(),
        "preseed.cfg": SMALL_KERNEL.encode(),
        # Each run of depmod takes minutes here, so the whole kernel's indexes are given instead.
        "usr/sbin/depmod": b"#!/bin/sh\n",
    }
    kernel = _netboot() / "kernel"
    for index in kernel.glob("usr/lib/modules/*/modules.*"):
        additions[str(index.relative_to(kernel))] = index.read_bytes()
    images = folder / f"dists/{RELEASE}/main/installer-amd64/current/images/netboot"
    for name, more in (("linux", b""), ("initrd.gz", _cpio(additions))):
        original = (_netboot() / name).read_bytes()
        write_atomic(images / "debian-installer/amd64" / name, original + more)
