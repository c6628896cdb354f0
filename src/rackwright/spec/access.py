"""How Rackwright reaches a cluster's machines, and how it installs them."""

from typing import Annotated, Literal

from pydantic import Field

from rackwright.document.schema import Section
from rackwright.document.types import (
    Host,
    Image,
    LocalPath,
    Name,
    OneLine,
    PublicKey,
    Url,
    User,
    matching,
)

EnvironmentVariable = Annotated[
    str,
    matching(
        r"[A-Z_][A-Z0-9_]*",
        "the name of an environment variable",
        "write it like BMC_PASSWORD; the password itself does not belong in a spec",
        echo=False,
    ),
]


class Bmc(Section):
    user: OneLine = "admin"
    password_env: EnvironmentVariable = "RACKWRIGHT_BMC_PASSWORD"
    ca: LocalPath | None = None
    """By default, this machine's authorities. A node's `bmc_fingerprint` goes before either."""
    port: int = Field(443, ge=1, le=65535)


class Access(Section):
    """Paths are relative to the spec. Host keys and certificates are always verified."""

    user: User = "root"
    switch_user: User | None = None
    """By default, the switch system's usual administrator."""
    ssh_key: LocalPath | None = None
    known_hosts: LocalPath | None = None
    bmc: Bmc | None = None


class SiteAuthority(Section):
    """The site's certificate authority, in place of one that Rackwright makes."""

    certificate: LocalPath
    """In PEM, followed by its issuers up to the root."""
    key: LocalPath
    password_env: EnvironmentVariable | None = None
    """For a key that is encrypted."""


class Recovery(Section):
    """The encrypted copies of the state folder. Paths are relative to the spec."""

    recipients: LocalPath
    """A file of public keys, age's or SSH's, one a line. The secret of any opens a copy."""
    folder: LocalPath | None = None
    """A further place for the copies, such as a share that is mounted from another site."""


Distribution = Literal["kubernetes", "openshift", "gke", "eks", "aks"]


class Adoption(Section):
    """A cluster that someone else has built and runs, such as a cloud's."""

    kubeconfig: LocalPath
    context: OneLine | None = None
    distribution: Distribution | None = None
    """By default, what `up` or `adopt` finds."""
    nvidia_driver: Literal["operator", "site"] | None = None
    """Who installs it. By default the site in GKE, EKS and AKS, and elsewhere the GPU operator."""
    probe_image: Image = "python:3.13.1-slim"
    """Any image that has python3."""
    probe_namespace: Name = "kube-system"
    """One that admits privileged pods."""


class Boot(Section):
    """Installing the operating system over the management network."""

    server: Host
    """The boot server: an address, or the name of one of the cluster's nodes."""
    port: int = Field(8069, ge=1, le=65535)
    public_key: PublicKey
    """Lets `access.user` in afterwards."""
    source: Url
    """Ubuntu's server ISO, a Debian archive, or the installation tree of RHEL and its kin."""
    kernel: Url | None = None
    initrd: Url | None = None
    """By default, the source's own."""
