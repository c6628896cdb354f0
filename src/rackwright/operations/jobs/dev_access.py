"""Ways into a running dev machine. Each goes through the Kubernetes API."""

import re
import shlex

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress
from rackwright.operations.jobs.namespace import Namespace
from rackwright.operations.jobs.web_shell import WebShell
from rackwright.plan.platform.images import SAVED_HOST
from rackwright.render.workloads.dev import SSH_PORT, TOOLS, WEB_PORT
from rackwright.render.workloads.pods import KIND, MAIN, SCRIPTS
from rackwright.runners.tools.cache import cache_root


class DevAccess:
    def __init__(self, namespace: Namespace, name: str, progress: Progress) -> None:
        self.name, self._profile = name, namespace.profile
        self._pod = namespace.pod(name, running=True)
        if self._pod["metadata"]["labels"].get(KIND) != "dev":
            raise BadInputError.of(name, "is not a dev machine")
        self._kubectl, self._target = namespace.kubectl(progress), f"deployment/{name}"

    def ssh_options(self) -> dict[str, str]:
        """Return the settings for `ssh`. The host key comes through the API, which is verified."""
        read = "test -e /run/rackwright/sshd.pid && cat /run/rackwright-key/key.pub || :"
        key = self._kubectl.exec(self._target, "sh", "-c", read)
        if not key:
            raise StepFailedError(
                f"{self.name} has no SSH server, which needs 'keys'. Its log may say more."
            )
        known = cache_root() / "known_hosts" / f"{self._profile.cluster}.{self._profile.tenant}"
        write_atomic(known, f"tenant {key.strip()}\n")
        return {
            "User": "root",
            "ProxyCommand": shlex.join(self._relay(SSH_PORT)).replace("%", "%%"),
            "HostKeyAlias": "tenant",
            "UserKnownHostsFile": f'"{known}"',
            "StrictHostKeyChecking": "yes",
        }

    def web_shell(self, port: int) -> WebShell:
        """Return a server on this local port that relays to the machine's web shell."""
        try:
            return WebShell(port, self._relay(WEB_PORT))
        except OSError as error:
            raise StepFailedError(f"Port {port}: {error.strerror}. Give another --port.") from None

    def _relay(self, port: int) -> list[str]:
        inside = (f"{TOOLS}/busybox", "nc", "127.0.0.1", port)
        return self._kubectl.exec_command(self._target, *inside, stdin=True)

    def save(self, image: str, *, dry_run: bool) -> str:
        """Push the machine's root as an image, and return the name by which it can be used."""
        profile = self._profile
        if not re.fullmatch(r"[a-z0-9]+([._/-][a-z0-9]+)*:\w[\w.-]{0,127}", image, re.ASCII):
            raise BadInputError.of(
                "IMAGE", f"{image!r} is not a name and tag", "write it like env:v2"
            )
        if not (profile.saved and profile.push_to):
            raise StepFailedError(f"{profile.cluster} has no registry for saved images.")
        base, target = self._base(), f"{profile.push_to}/{image}"
        if not dry_run:
            self._kubectl.exec(self._target, f"{SCRIPTS}/save", base, target)
        return f"{profile.saved}/{image}"

    def _base(self) -> str:
        """Return the nearest copy of the base image, by digest since its tag may have moved."""
        statuses = self._pod["status"]["containerStatuses"]
        pulled = next(status["imageID"] for status in statuses if status["name"] == MAIN)
        profile, name = self._profile, str(pulled).rpartition("://")[2]
        if not str(profile.saved).startswith(SAVED_HOST):
            return name
        if profile.saved and name.startswith(f"{profile.saved}/"):
            return f"{profile.push_to}{name.removeprefix(profile.saved)}"
        origin, _, path = name.partition("/")
        return f"{profile.caches.get(origin, origin)}/{path}"
