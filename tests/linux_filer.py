"""Linux's own NFS server and NVMe target, in the guest `filer`."""

from storage_site import ADDRESSES

OPEN = "rw,no_root_squash"
NVMET = "/sys/kernel/config/nvmet"
SUBSYSTEM = "nqn.2026-01.com.example:volumes"
FIRST, SECOND, DISCOVERY = ADDRESSES["filer"]
PORTS = {1: (FIRST, 4420), 2: (SECOND, 4420), 3: (DISCOVERY, 8009)}
"""The first has no service on the port for discovery. The third only refers to the second."""


def export(filer, path, options=OPEN):
    filer.shell(f"mkdir -p {path}; exportfs -o {options},no_subtree_check 192.0.2.0/24:{path}")


def start_nfs(filer, *paths):
    """With the shortest lease, since a server that starts again makes its clients wait for one."""
    lines = "".join(f"{path} 192.0.2.0/24({OPEN},no_subtree_check)\n" for path in paths)
    filer.shell(
        f"mkdir -p {' '.join(paths)}; printf '{lines}' >/etc/exports\n"
        "printf '[nfsd]\\nlease-time=10\\ngrace-time=10\\n' >>/etc/nfs.conf\n"
        "systemctl start nfs-server"
    )


def _address(folder, address, port):
    settings = {"trtype": "tcp", "adrfam": "ipv4", "traddr": address, "trsvcid": port}
    writes = (f"echo {value} >{folder}/addr_{key}\n" for key, value in settings.items())
    return f"mkdir {folder}\n{''.join(writes)}"


def make_target(filer, namespace):
    """It listens only once its ports are opened. A port needs some subsystem in order to listen."""
    own = f"subsystems/{SUBSYSTEM}"
    filer.shell(
        f"modprobe nvmet-tcp; mountpoint -q {NVMET}/.. || mount -t configfs none /sys/kernel/config\n"
        f"cd {NVMET}; mkdir {own} {own}/namespaces/1 subsystems/for-nobody\n"
        f"echo 1 >{own}/attr_allow_any_host; truncate -s 320M /srv/disk\n"
        f"echo -n /srv/disk >{own}/namespaces/1/device_path\n"
        f"echo {namespace} >{own}/namespaces/1/device_uuid\n"
        + "".join(_address(f"ports/{number}", *place) for number, place in PORTS.items())
        + _address("ports/3/referrals/second", *PORTS[2])
        + "echo 1 >ports/3/referrals/second/enable"
    )
    offer_disk(filer, True)


def offer_disk(filer, offered):
    filer.shell(f"echo {int(offered)} >{NVMET}/subsystems/{SUBSYSTEM}/namespaces/1/enable")


def open_ports(filer, *numbers):
    names = {number: "for-nobody" if number == 3 else SUBSYSTEM for number in numbers}
    links = (
        f"ln -s {NVMET}/subsystems/{name} {NVMET}/ports/{n}/subsystems/"
        for n, name in names.items()
    )
    filer.shell("\n".join(links))


def close_ports(filer, *numbers):
    filer.shell("\n".join(f"rm {NVMET}/ports/{number}/subsystems/*" for number in numbers))
