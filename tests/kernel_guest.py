"""A QEMU guest that is only Debian's kernel. It runs one command, on this machine's files."""

import re
import shlex
import shutil

from rackwright.lab.images.recipes import bootstrap, cache_name
from rackwright.runners.tools.cache import cached, run

_MODULES = (
    "virtio_pci virtio_net 9pnet_virtio 9p veth crc32c_generic nf_tables nft_ct nft_queue "
    "nfnetlink_queue nf_conntrack_netlink"
)
_INIT = """#!/busybox sh
set -e
for module in /modules/*; do /busybox insmod $module; done
/busybox mkdir /host
/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
for part in proc:proc sysfs:sys devtmpfs:dev tmpfs:run; do
    /busybox mount -t ${part%:*} none /host/${part#*:}
done
exec /busybox switch_root /host /bin/sh -e $script
"""


def _in_loading_order(files, names, order):
    for name in (name.replace("-", "_") for name in names if name):
        if name not in order:
            needs = re.search(rb"\0depends=([^\0]*)", files[name].read_bytes())[1].decode()
            _in_loading_order(files, needs.split(","), order).append(name)
    return order


def boot_files():
    def build(folder):
        root, tree = folder / "root", folder / "tree"
        bootstrap(root, "extract", "linux-image-amd64,busybox-static", print)
        files = {path.stem.replace("-", "_"): path for path in root.glob("lib/modules/**/*.ko")}
        (tree / "modules").mkdir(parents=True)
        for number, name in enumerate(_in_loading_order(files, _MODULES.split(), [])):
            shutil.copy(files[name], tree / f"modules/{number:02}-{name}.ko")
        shutil.copy(root / "bin/busybox", tree)
        (tree / "init").write_text(_INIT)
        (tree / "init").chmod(0o755)
        run(["sh", "-c", "find . | ./busybox cpio -o -H newc >../initrd"], cwd=tree)
        shutil.copy(next(root.glob("boot/vmlinuz-*")), folder / "vmlinuz")
        run(["rm", "-rf", "--one-file-system", root, tree])

    return cached(cache_name("kernel-guest", _MODULES, _INIT), build)


def guest_command(script, tap, words):
    """The guest's eth0 is cabled to `tap`, and its console is the standard output."""
    script.write_text(
        f"export PATH=/usr/sbin:/usr/bin\nmount --make-rshared /\n{shlex.join(map(str, words))}\n"
    )
    boot = boot_files()
    return [
        *("qemu-system-x86_64", "-accel", "tcg", "-M", "q35", "-m", "768", "-no-reboot"),
        *("-nodefaults", "-display", "none", "-serial", "stdio"),
        *("-kernel", boot / "vmlinuz", "-initrd", boot / "initrd"),
        *(
            "-append",
            f"console=ttyS0 quiet mitigations=off no_timer_check nosoftlockup panic=-1 script={script}",
        ),
        *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
        *("-netdev", f"tap,id=n,ifname={tap},script=no,downscript=no"),
        *("-device", "virtio-net-pci,netdev=n,romfile="),
    ]
