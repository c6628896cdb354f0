"""A blank machine's files: what an operating system installer would leave, and no more."""

import shutil
from pathlib import Path

from rackwright.files import write_atomic
from rackwright.lab.layout import KNOWN_HOSTS, SSH_KEY, Layout, Machine
from rackwright.tools.cache import run


def _key(path: Path) -> str:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path])
    return path.with_suffix(".pub").read_text()


def install(folder: Path, layout: Layout) -> None:
    """Prepare the machines that are new, and enrol every machine's host key."""
    project = layout.spec.parent
    operator = _key(project / SSH_KEY)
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
    for path in (home / "upper", *(home / "upper").glob("**/")):  # whatever the umask is
        path.chmod(0o700 if path.name in ("root", ".ssh") else 0o755)
