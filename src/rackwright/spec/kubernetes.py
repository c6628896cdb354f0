"""The Kubernetes that the roles build."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.letter_case import LowerCaseKeys
from rackwright.document.schema import Section
from rackwright.document.types import (
    Address,
    Host,
    Image,
    Label,
    OneLine,
    Settings,
    Sha256,
    Url,
    matching,
)

FullVersion = Annotated[str, matching(r"1\.\d+\.\d+", "a full version", "write it like 1.34.3")]
Issuer = Annotated[
    str,
    matching(r"https://[\w.:/~%+-]+", "an HTTPS URL", "write it like https://login.example.com"),
]
Certificates = Annotated[
    str,
    matching(
        r"\s*(-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----\s*)+",
        "a PEM certificate",
        "paste the certificate, and never its key",
        echo=False,
    ),
]


class Oidc(Section):
    issuer: Issuer
    client_id: OneLine
    username_claim: Label = "email"
    groups_claim: Label = "groups"
    ca: Certificates | None = None
    """By default the issuer's certificate is checked against the node's own authorities."""


class Manifest(Section):
    url: Url
    sha256: Sha256


class Cni(Section):
    manifests: tuple[Manifest, ...] = Field(min_length=1)


class Kubernetes(Section):
    version: FullVersion = "1.34.3"
    image_repository: Image = "registry.k8s.io"
    vip: Address | None = None
    """A fixed address for the API on an existing management network."""
    load_balancer: Host | None = None
    """The site's own front for port 6443 of the control nodes, in place of the VIP."""
    cni: Cni | None = None
    """By default, pods are routed by the management network and need no add-on."""
    oidc: Oidc | None = None
    etcd_backups: int = Field(7, ge=0, le=1000)
    """Daily backups that each control node keeps."""
    cluster: Settings = {}
    """Merged into kubeadm's ClusterConfiguration."""
    kubelet: Settings = {}
    proxy: Settings = {}
    patches: Annotated[dict[Label, Settings], LowerCaseKeys] = {}
    """kubeadm patches, by target such as `etcd`."""
    corefile: str | None = None

    @model_validator(mode="after")
    def _one_front(self) -> Self:
        if self.vip and self.load_balancer:
            raise SpecError("a load balancer takes the VIP's place", "remove one", ("vip",))
        if int(self.version.split(".")[1]) < 31:
            raise SpecError("the roles need 1.31 or newer", "raise it", ("version",))
        return self
