"""A blank machine's files: what its maker or an installer would leave, and no more."""

import shutil
from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.lab.hardware.description import Description
from rackwright.lab.hardware.disks import write_disks
from rackwright.lab.images.debs import unit
from rackwright.lab.images.recipes import SIMULATED
from rackwright.lab.layout import KEYS_FOLDER, KNOWN_HOSTS, SSH_KEY, Layout, Machine
from rackwright.operations.recovery.keys import add_key
from rackwright.runners.tools.cache import run

RECIPIENTS, RECOVERY_KEY = f"{KEYS_FOLDER}/recovery.pub", f"{KEYS_FOLDER}/recovery.key"
_PROGRAMS = "usr/libexec/simulated"
_SIMULATORS = ("nic_driver.py", "infiniband_tools.py", "mstconfig.py", "machine_tools.sh", "dcb.sh")
_ON_PATH = dict.fromkeys(("ip", "rdma", "update-grub"), "machine_tools.sh") | {"dcb": "dcb.sh"}


def _key(path: Path) -> str:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path])
    return path.with_suffix(".pub").read_text()


def install(folder: Path, layout: Layout) -> None:
    """Prepare the machines that are new, and enrol every machine's host key."""
    project = layout.spec.parent
    operator = _key(project / SSH_KEY)
    if not (project / RECIPIENTS).exists():
        # A real fleet's recovery key is kept off the operator's machine.
        write_atomic(project / RECOVERY_KEY, add_key(project / RECIPIENTS), 0o600)
    known = []
    for name, machine in layout.machines.items():
        home = folder / "machines" / name
        if not home.exists():
            draft = home.with_name(f".{name}")
            shutil.rmtree(draft, ignore_errors=True)
            _install(draft, machine, operator)
            draft.rename(home)
        host_key = (home / "upper/etc/ssh/ssh_host_ed25519_key.pub").read_text()
        known.append(f"{machine.address.partition('/')[0]} {host_key}")
    write_atomic(project / KNOWN_HOSTS, "".join(known))


def _install(home: Path, machine: Machine, operator: str) -> None:
    for part in ("upper", "work", "root", "containerd"):
        (home / part).mkdir(parents=True)
    _key(home / "upper/etc/ssh/ssh_host_ed25519_key")
    write_atomic(home / "upper/root/.ssh/authorized_keys", operator, 0o600)
    write_atomic(
        home / "upper/etc/systemd/network/05-management.network",
        f"[Match]\nName={machine.port}\n\n[Network]\nAddress={machine.address}\n"
        + (f"Gateway={machine.gateway}\n" if machine.kind == "node" else ""),
    )
    if machine.hardware:
        write_disks(home, machine.hardware)
        _install_hardware(home / "upper", machine.hardware)
    for path in (home / "upper", *(home / "upper").glob("**/")):  # whatever the umask is
        path.chmod(0o700 if path.name in ("root", ".ssh") else 0o755)


def _install_hardware(root: Path, hardware: Description) -> None:
    for name in _SIMULATORS:
        write_atomic(root / _PROGRAMS / name, (SIMULATED / name).read_text(), 0o755)
    arguments, driver = " ".join(hardware.kernel_arguments), f"/{_PROGRAMS}/nic_driver.py"
    files = {
        "etc/default/grub": f'GRUB_CMDLINE_LINUX="{arguments}"\n',
        "boot/grub/cmdline": f"{arguments}\n",
        "etc/dpkg/dpkg.cfg.d/simulated": f"post-invoke=/{_PROGRAMS}/machine_tools.sh\n",
        "etc/modprobe.d/simulated-ipoib.conf": f"install ib_ipoib {driver} ipoib\n",
        "etc/systemd/system/simulated-nics.service": unit(
            "Simulated NIC driver", f"ExecStart={driver} watch\nRestart=always"
        ),
    }
    for path, text in (files | hardware.apt_sources).items():
        write_atomic(root / path.lstrip("/"), text, 0o644)
    links = {f"usr/local/sbin/{name}": f"/{_PROGRAMS}/{to}" for name, to in _ON_PATH.items()}
    wanted = "etc/systemd/system/multi-user.target.wants/simulated-nics.service"
    for path, target in (links | {wanted: "../simulated-nics.service"}).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).symlink_to(target)
