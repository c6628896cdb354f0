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
    """It has `tls.crt`, `tls.key`, and the trust bundle as `ca.crt`."""

    name: str
    made: Object | None = None
    """None for one of the site's."""
    revision: str = ""
    """For a pod's `reads`, if its server does not load a renewed certificate by itself."""

    def volume(self, name: str = "tls") -> Manifest:
        return {"name": name, "secret": {"secretName": self.name}}


def authority(declarer: Declarer) -> Authority:
    fleet, folder = declarer.plan.fleet, declarer.folder.absolute()
    try:
        return Project(folder).authority(fleet, dry_run=pulumi.runtime.is_dry_run())
    except (BadInputError, StepFailedError) as error:
        raise pulumi.RunError(str(error)) from None


def trust_bundle(declarer: Declarer) -> str:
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
    made = declarer.secret(name, namespace, data, "kubernetes.io/tls", labels, keep=keep)
    return TlsSecret(name, made, issued.chain + issuer.trust)
