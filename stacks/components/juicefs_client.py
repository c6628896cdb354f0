"""Pods that reach a JuiceFS file system with a client of their own."""

from collections.abc import Mapping

import pulumi

from rackwright.plan.storage.file_systems import FileSystem
from rackwright.render.workloads.pods import variables

from .certificates import trust_bundle
from .objects import After, Declarer, Manifest, from_environment, mount

_AUTHORITIES = "/rackwright-authorities"
DATABASE_AUTHORITY = "database.pem"


def database_authority(declarer: Declarer, file_system: FileSystem) -> dict[str, str]:
    """Return a Secret's data with the file that PGSSLROOTCERT names, or {} if none is needed."""
    if (authority := file_system.database_authority) is None:
        return {}
    trusted = declarer.read(authority.file) if authority.file else trust_bundle(declarer)
    return {DATABASE_AUTHORITY: trusted}


class Client:
    def __init__(
        self,
        declarer: Declarer,
        file_system: FileSystem,
        namespace: str,
        name: str,
        more: Mapping[str, str] | None = None,
        authorities: tuple[str | None, ...] = (),
    ) -> None:
        """`more` maps further variables of the client to the operator's variables that set them."""
        self._declarer, self._file_system, self._name = declarer, file_system, name
        named = file_system.secret_variables | dict(more or {})
        values = {variable: from_environment(theirs) for variable, theirs in named.items()}
        paths = [path for path in (file_system.objects.ca, *authorities) if path]
        trusted = {f"{index}.pem": declarer.read(path) for index, path in enumerate(paths)}
        self.settings = pulumi.Output.secret([values, trusted])
        trusted = trusted | database_authority(declarer, file_system)  # read for each connection
        self.resources: list[After] = [
            declarer.secret(name, namespace, values),
            declarer.secret(f"{name}-authorities", namespace, trusted),
        ]

    def container(
        self, name: str, tool: str, command: list[str], *mounts: Manifest, **env: str
    ) -> Manifest:
        """Return a container of the tool's image, with the store's variables and authorities."""
        file_system = self._file_system
        env = file_system.variables | env
        env.setdefault("METADATA", file_system.metadata)
        env["SSL_CERT_DIR"] = f"{_AUTHORITIES}:/etc/ssl/certs"
        if file_system.database_authority:
            env["PGSSLROOTCERT"] = f"{_AUTHORITIES}/{DATABASE_AUTHORITY}"
        return {
            "name": name,
            "image": self._declarer.tool(tool),
            "command": command,
            "env": variables(env),
            "envFrom": [{"secretRef": {"name": self._name}}],
            "resources": {"requests": {"cpu": "50m", "memory": "200M"}},
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [mount("authorities", _AUTHORITIES), *mounts],
        }

    def pod(self, containers: list[Manifest], *volumes: Manifest) -> Manifest:
        """Return the spec of a client pod that uses the primary line to the store."""
        trusted = {"name": "authorities", "secret": {"secretName": f"{self._name}-authorities"}}
        hosts: dict[str, list[str]] = {}
        for end in next(iter(self._file_system.lines), ()):
            hosts.setdefault(end.address, []).append(end.host)
        return {
            "containers": containers,
            "volumes": [trusted, *volumes],
            "hostAliases": [{"ip": ip, "hostnames": names} for ip, names in hosts.items()],
            "enableServiceLinks": False,
        }
