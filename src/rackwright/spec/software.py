"""What runs on the nodes, and where it comes from."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.schema import S, Section
from rackwright.document.types import (
    Address,
    Host,
    KernelArgument,
    Name,
    OneLine,
    OneOrMore,
    PublicKey,
    Sha256,
    Url,
    User,
    Version,
    matching,
)
from rackwright.spec.kubernetes import Kubernetes

SystemName = Literal[
    "ubuntu-22.04", "ubuntu-24.04", "debian-12", "debian-13", "rhel-9", "rocky-9", "centos-stream-9"
]
Suite = Annotated[
    str, matching(r"[\w./-]+( [\w-]+)*", "an apt suite", "write it like ./ or 'bookworm main'")
]
Sysctl = Annotated[
    str, matching(r"\w+(\.[\w-]+)+", "a kernel setting", "write it like vm.swappiness")
]
Variable = Annotated[str, matching(r"[A-Z][A-Z0-9_]*", "a variable", "write it like NCCL_DEBUG")]
Registry = Annotated[
    str, matching(r"[a-z0-9][a-z0-9.-]*(:\d+)?", "a registry host", "write it like nvcr.io")
]


class Repository(Section):
    url: Url
    suite: Suite = "./"
    """For apt only."""
    key: Url | None = None
    trusted: bool = False
    """Accept unsigned packages."""


class Account(Section):
    keys: Annotated[tuple[PublicKey, ...], OneOrMore] = Field(min_length=1)
    uid: int | None = Field(None, ge=1000, le=2**31)
    sudo: bool = False


class Rdma(Section):
    stack: Literal["inbox", "doca"] = "inbox"
    doca: Version = "3.2.2"


class JuiceFsClient(Section):
    version: Version = "1.4.1"
    url: Url | None = None
    """A .tar.gz that holds the program. By default, its maker's."""
    sha256: Sha256 | None = None

    @property
    def archive(self) -> str:
        """Return the archive's URL, in which ARCH stands for the node's amd64 or arm64."""
        releases = "https://github.com/juicedata/juicefs/releases/download"
        return self.url or f"{releases}/v{self.version}/juicefs-{self.version}-linux-ARCH.tar.gz"


class Containerd(Section):
    restrict_oom_score: bool = False
    apparmor: bool = True


class BaseSoftware(Section):
    """The keys of `software` that belong to no accelerator vendor. `spec.vendors` adds the rest."""

    os: SystemName | None = None
    mirror: Url | None = None
    """What would come from https://HOST/PATH comes from MIRROR/HOST/PATH."""
    repositories: dict[Name, Repository] | None = None
    """The site's package sources. Given these, the vendors' own are not added."""
    image_mirrors: dict[Registry, Url] = {}
    time_servers: Annotated[tuple[Host, ...], OneOrMore] = ()
    name_servers: Annotated[tuple[Address, ...], OneOrMore] = ()
    users: dict[User, Account] = {}
    harden_ssh: bool = True
    audit: bool = True
    tuning: bool = True
    sysctls: dict[Sysctl, OneLine] = {}
    kernel_arguments: Annotated[tuple[KernelArgument, ...], OneOrMore] | None = None
    """Added to those that the hardware needs. An empty list gives none at all."""
    pcie_acs: Literal["off", "keep"] = "off"
    rdma: Rdma = Field(default_factory=Rdma)
    nccl: dict[Variable, OneLine] = {}
    ucx: dict[Variable, OneLine] = {}
    hccl: dict[Variable, OneLine] = {}
    juicefs: JuiceFsClient = Field(default_factory=JuiceFsClient)
    containerd: Containerd = Field(default_factory=Containerd)
    kubernetes: Kubernetes = Field(default_factory=Kubernetes)

    @model_validator(mode="after")
    def _root_is_not_managed(self) -> Self:
        if "root" in self.users:
            raise SpecError("root is not managed here", "remove it", ("users", "root"))
        return self

    def source(self, url: str) -> str:
        """Return the URL from which the cluster fetches what is published at `url`."""
        return through_mirror(url, self.mirror)


def through_mirror(url: str, mirror: str | None) -> str:
    """Return the URL's counterpart on the mirror.

    A URL on the mirror's own host, or of a file on the node, is the site's already, and is kept.
    """
    scheme, _, rest = url.partition("://")
    if not mirror or scheme == "file" or rest.split("/")[0] == mirror.split("/")[2]:
        return url
    return f"{mirror.rstrip('/')}/{rest}"


def with_defaults(section: S, **defaults: Any) -> S:
    """Return the section with other defaults for the keys that the spec does not state.

    `model_fields_set` stays as it is, since it tells what the spec itself states.
    """
    stated = {key: getattr(section, key) for key in section.model_fields_set}
    return cast(S, type(section).model_construct(set(stated), **(defaults | stated)))
