"""How every tool reaches a device over SSH. An unknown or changed host key is always refused."""

import logging
import shlex
import subprocess
import time
from collections.abc import Callable, Iterable

from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.project import Project
from rackwright.spec.access import Access

_log = logging.getLogger(__name__)


def ssh_settings(project: Project, cluster: ClusterPlan) -> dict[str, str]:
    """Return the ssh_config settings with which a cluster's devices are reached."""
    return _settings(project, cluster.spec.access)


def _settings(project: Project, access: Access) -> dict[str, str]:
    settings = {
        "StrictHostKeyChecking": "yes",
        "BatchMode": "yes",
        "ConnectTimeout": "10",
        "ServerAliveInterval": "15",
    }
    if access.known_hosts:
        settings["UserKnownHostsFile"] = f'"{project.resolve(access.known_hosts)}"'
    if access.ssh_key:
        settings["IdentityFile"] = f'"{project.resolve(access.ssh_key)}"'
        settings["IdentitiesOnly"] = "yes"
    return settings


def ssh_options(project: Project, cluster: ClusterPlan) -> list[str]:
    """Return a cluster's SSH settings as `-o` arguments for the client."""
    return options_for(project, cluster.spec.access)


def options_for(project: Project, access: Access) -> list[str]:
    """Return the SSH client's `-o` arguments for a login that need not be a cluster's."""
    settings = _settings(project, access)
    return [part for key, value in settings.items() for part in ("-o", f"{key}={value}")]


def ssh_config(project: Project, plan: Plan, nodes: Iterable[Node]) -> str:
    """Return a config that knows the nodes by name, then defers to the user's own (jump hosts)."""
    lines = []
    for node in nodes:
        cluster = plan.clusters[node.cluster]
        settings = {"HostName": node.ip, "User": cluster.spec.access.user}
        settings |= ssh_settings(project, cluster)
        lines += [f"Host {node.name}", *(f"  {key} {value}" for key, value in settings.items())]
    return "\n".join([*lines, "Match final all", "  Include ~/.ssh/config", ""])


def run_over_ssh(
    ssh: list[str], user: str, address: str, command: str, stdin: str = "", timeout: int = 180
) -> str:
    """Run a command and return its output. `ssh` is the client's words up to the destination."""
    started = time.monotonic()
    try:
        done = subprocess.run(
            [*ssh, "-l", user, address, command],
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise StepFailedError(f"{address} did not answer within {timeout} s") from None
    # The command and its output may hold secrets.
    seconds = time.monotonic() - started
    _log.debug("%s@%s: exit status %d after %.1f s", user, address, done.returncode, seconds)
    if done.returncode:
        message = (done.stderr.strip() or done.stdout.strip())[-1500:]
        raise StepFailedError(f"{address}: {message or f'exit status {done.returncode}'}")
    return done.stdout


def as_root(user: str, command: str) -> str:
    """Return the command, wrapped in `sudo` unless the user is root."""
    return command if user == "root" else f"sudo -n sh -c {shlex.quote(command)}"


def root_shell(project: Project, cluster: ClusterPlan, address: str) -> Callable[[str, str], str]:
    """Return a function that runs a command as root on this machine, given the command's input."""
    user, ssh = cluster.spec.access.user, ["ssh", *ssh_options(project, cluster)]

    def shell(command: str, stdin: str) -> str:
        return run_over_ssh(ssh, user, address, as_root(user, command), stdin)

    return shell


def root_transfer(
    project: Project, cluster: ClusterPlan, address: str
) -> Callable[[str, bytes], bytes]:
    """Return a function like `root_shell`'s, for input and output that are large and binary."""
    user, ssh = cluster.spec.access.user, ["ssh", *ssh_options(project, cluster)]

    def transfer(command: str, stdin: bytes) -> bytes:
        words = [*ssh, "-l", user, address, as_root(user, command)]
        done = subprocess.run(words, input=stdin, capture_output=True, check=False)
        if done.returncode:
            message = done.stderr.decode(errors="replace").strip()[-1500:]
            raise StepFailedError(f"{address}: {message or f'exit status {done.returncode}'}")
        return done.stdout

    return transfer
