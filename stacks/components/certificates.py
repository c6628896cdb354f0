"""Certificates from the fleet's authority, as Secrets."""

from collections.abc import Iterable
from dataclasses import dataclass

import pulumi

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.project import Project
from rackwright.project.tls.authority import Authority

from .objects import Declarer, Manifest, Object


@dataclass(frozen=True)
class TlsSecret:
    """A Secret with `tls.crt`, `tls.key`, and the trust bundle as `ca.crt`."""

    name: str
    resource: Object | None = None
    """None for a Secret that the site provides."""
    revision: str = ""
    """For a pod's `reads`, if its server does not load a renewed certificate by itself."""

    def volume(self, name: str = "tls") -> Manifest:
        """Return a pod's volume that holds the Secret's files."""
        return {"name": name, "secret": {"secretName": self.name}}


def authority(declarer: Declarer) -> Authority:
    """Return the fleet's certificate authority, or end the update if it cannot be opened."""
    fleet, folder = declarer.plan.fleet, declarer.folder.absolute()
    try:
        return Project(folder).authority(fleet, dry_run=pulumi.runtime.is_dry_run())
    except (BadInputError, StepFailedError) as error:
        raise pulumi.RunError(str(error)) from None


def trust_bundle(declarer: Declarer) -> str:
    """Return the certificates that the fleet's clients trust, in PEM."""
    return authority(declarer).trust


def service_names(service: str, namespace: str) -> list[str]:
    """Return a Service's DNS names without the cluster's domain, which may be any."""
    return [f"{service}.{namespace}.svc", f"{service}.{namespace}", service]


def tls_secret(
    declarer: Declarer,
    name: str,
    namespace: str,
    hosts: Iterable[str] = (),
    *,
    common_name: str | None = None,
    client: bool = False,
    labels: dict[str, str] | None = None,
    keep: bool = False,
) -> TlsSecret:
    """Declare a Secret with a server certificate for `hosts`, and return it.

    Without `hosts` it is a client certificate, and with `client` it is both.
    """
    issuer = authority(declarer)
    issued = issuer.issue(common_name or name, hosts, client=client, cluster=declarer.plan.name)
    data = {"tls.crt": issued.chain, "tls.key": issued.key, "ca.crt": issuer.trust}
    secret = declarer.secret(name, namespace, data, "kubernetes.io/tls", labels, keep=keep)
    return TlsSecret(name, secret, issued.chain + issuer.trust)
