"""Proves that the SSH host key at a node's address is that node's.

Another machine on the management network can take the address and fetch all that the node
fetches, so nothing that comes over that network is proof. The node's BMC is asked instead: the
holder of the key has to switch the identify LED as it is told to, which only the node itself can.
Where the BMC cannot be the witness, the operator gives the fingerprint from the node's console.
"""

import base64
import hashlib
import secrets
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rackwright.agent import identify_led
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.operations.boot.redfish import Bmc
from rackwright.plan import ClusterPlan, Node
from rackwright.project import Project
from rackwright.runners.ssh import as_root, run_over_ssh, ssh_options

ROUNDS = 32
"""Each round halves the chance that the LED follows by luck."""
PAUSES = (0.0, 2.0, 10.0)
"""Seconds for the BMC to show a change. A longer pause is tried when a shorter one fails."""
_LIT_SECONDS = 255
_SWITCH = Path(identify_led.__file__)
_UNTRUSTED = {
    # The first key that is offered goes into a file of its own, and no other is accepted after it.
    "StrictHostKeyChecking": "accept-new",
    "GlobalKnownHostsFile": "/dev/null",
    "HostKeyAlgorithms": "ssh-ed25519",
    "HostKeyAlias": "candidate",
    "CheckHostIP": "no",
    "UpdateHostKeys": "no",
    "VerifyHostKeyDNS": "no",
    # Whatever the user's settings say, nothing is forwarded, and no connection is shared.
    "ControlPath": "none",
    "ForwardAgent": "no",
    "ForwardX11": "no",
    "ClearAllForwardings": "yes",
    "GSSAPIDelegateCredentials": "no",
    "LogLevel": "ERROR",
}


class UnprovenError(Exception):
    """A machine takes our login, and nothing shows that it is the node."""


def proven_key(
    project: Project, cluster: ClusterPlan, node: Node, stated: str | None = None
) -> str:
    """Return a node's host key, once the machine that offers it is proven to be that node.

    `stated` is the start of the key's fingerprint, if the operator has given it. Raises
    `StepFailedError` while nothing at the address takes our login.
    """
    with tempfile.TemporaryDirectory(prefix="rackwright-") as work:
        offered, user = Path(work, "known_hosts"), cluster.spec.access.user
        settings = _UNTRUSTED | {"UserKnownHostsFile": f'"{offered}"'}
        # Of two settings of one option, ssh takes the first.
        ssh = ["ssh", *(f"-o{k}={v}" for k, v in settings.items()), *ssh_options(project, cluster)]

        def shell(command: str, stdin: str = "") -> str:
            return run_over_ssh(ssh, user, node.ip, as_root(user, command), stdin, timeout=60)

        shell("true")
        key = " ".join(offered.read_text().split()[1:3]) if offered.exists() else ""
        if not key:
            raise UnprovenError("ssh did not record its key")
        if stated is None:
            _challenge(_witness(project, cluster, node), shell)
        elif not fingerprint(key).startswith(stated):
            raise UnprovenError(f"the machine at {node.ip} has another key than {stated}")
    return key


def fingerprint(key: str) -> str:
    """Return a public key's SHA-256 fingerprint, as `ssh-keygen -l` prints it."""
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def _witness(project: Project, cluster: ClusterPlan, node: Node) -> Callable[[], object]:
    def read() -> object:
        try:
            return bmc.identify_led()
        except StepFailedError as error:
            raise UnprovenError(str(error)) from None

    if not cluster.spec.access.bmc:
        raise UnprovenError("the spec has no BMC login")
    try:
        bmc = Bmc(project, cluster, node)
    except (BadInputError, StepFailedError) as error:
        raise UnprovenError(" ".join(str(error).split())) from None
    return read


def _challenge(read: Callable[[], object], shell: Callable[[str, str], str]) -> None:
    program = _SWITCH.read_text()

    def switch(lit: bool) -> None:
        if why := shell(f"python3 - {_LIT_SECONDS * lit}", program).strip():
            raise UnprovenError(f"the machine at its address cannot use IPMI: {why[:200]}")

    followed = any(follows(switch, read, pause) for pause in PAUSES)
    switch(False)
    if not followed:
        raise UnprovenError("the machine at its address does not control its BMC's identify LED")


def follows(switch: Callable[[bool], None], read: Callable[[], object], pause: float) -> bool:
    """Return whether the LED follows a random sequence, read once after each step.

    Makers name the two states differently: on a Dell, `Lit` is the LED at rest. So the first two
    steps learn the names.
    """

    def after(lit: bool) -> object:
        switch(lit)
        time.sleep(pause)
        return read()

    shown = {lit: after(lit) for lit in (True, False)}
    steps = (bool(secrets.randbits(1)) for _ in range(ROUNDS))
    return shown[True] != shown[False] and all(after(lit) == shown[lit] for lit in steps)
