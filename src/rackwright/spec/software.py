"""What runs on the nodes, and where it comes from."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.schema import Section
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


class Nvidia(Section):
    driver: Version = "580.178.04"
    """On Debian 13, for which NVIDIA publishes no 580, the default is 595.91.07."""
    source: Literal["nvidia", "debian"] = "nvidia"
    """Whose packages of the driver to install. Debian's come without Fabric Manager."""
    modules: Literal["open", "proprietary"] | None = None
    """By default open, where the GPU supports it."""
    gpudirect: Literal["dma-buf", "peermem"] | None = None
    """How NICs reach GPU memory. By default dma-buf with the open modules, else peermem on DOCA."""
    storage: bool = False
    """GPUDirect Storage."""
    fabric_manager: Version | None = None
    """What a site's image or mirror pins, for `check`. The roles install the driver's version."""
    cuda: Version | None = None
    """What the workloads are built with, for `check`."""


class Amd(Section):
    driver: Version = "6.4.4"
    """The release of AMD's amdgpu repository. On Debian 13 the default is 30.10.2."""
    rocm: Version = "6.4.4"
    """On Debian 13 the default is 7.0.2."""


class Ascend(Section):
    """Huawei gives its driver to customers only, so the site says where its copy is."""

    driver: Annotated[str, matching(r"\d[\w.]*", "a version", "write it like 24.1.0 or 24.1.rc3")]
    url: Url
    sha256: Sha256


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
        """ARCH stands for the node's amd64 or arm64."""
        releases = "https://github.com/juicedata/juicefs/releases/download"
        return self.url or f"{releases}/v{self.version}/juicefs-{self.version}-linux-ARCH.tar.gz"


class Containerd(Section):
    restrict_oom_score: bool = False
    apparmor: bool = True


_DEBIAN_13_DEFAULTS = {
    "nvidia": {"driver": "595.91.07"},
    "amd": {"driver": "30.10.2", "rocm": "7.0.2"},
}


class Software(Section):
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
    nvidia: Nvidia = Field(default_factory=Nvidia, validate_default=True)
    amd: Amd = Field(default_factory=Amd, validate_default=True)
    ascend: Ascend | None = None
    rdma: Rdma = Field(default_factory=Rdma)
    nccl: dict[Variable, OneLine] = {}
    ucx: dict[Variable, OneLine] = {}
    hccl: dict[Variable, OneLine] = {}
    juicefs: JuiceFsClient = Field(default_factory=JuiceFsClient)
    containerd: Containerd = Field(default_factory=Containerd)
    kubernetes: Kubernetes = Field(default_factory=Kubernetes)

    @field_validator("nvidia", "amd")
    @classmethod
    def _defaults_of_the_system(cls, section: Section, info: ValidationInfo) -> Section:
        """`model_fields_set` stays as it is: it tells what the spec itself states."""
        if info.data.get("os") != "debian-13":
            return section
        stated = {key: getattr(section, key) for key in section.model_fields_set}
        values: dict[str, Any] = _DEBIAN_13_DEFAULTS[str(info.field_name)] | stated
        return type(section).model_construct(set(stated), **values)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if "root" in self.users:
            raise SpecError("root is not managed here", "remove it", ("users", "root"))
        nvidia, key = self.nvidia, ("nvidia", "gpudirect")
        if nvidia.gpudirect == "dma-buf" and nvidia.modules == "proprietary":
            raise SpecError("dma-buf needs the open modules", "use peermem", key)
        if nvidia.gpudirect == "peermem" and self.rdma.stack != "doca":
            fix = "add 'rdma: {stack: doca}', or use dma-buf"
            raise SpecError("peermem needs NVIDIA's RDMA stack", fix, key)
        key = ("nvidia", "source")
        if nvidia.source == "debian" and not (self.os or "").startswith("debian"):
            fix = "set 'os' to debian-12 or debian-13"
            raise SpecError("Debian's driver packages need Debian", fix, key)
        if nvidia.source == "debian" and "driver" not in nvidia.model_fields_set:
            fix = "set 'driver' to a version that 'apt-cache madison libcuda1' lists"
            raise SpecError("Debian's driver has no default version", fix, key)
        return self

    def source(self, url: str) -> str:
        return through_mirror(url, self.mirror)


def through_mirror(url: str, mirror: str | None) -> str:
    """A URL on the mirror's own host, or of a file on the node, is the site's already."""
    scheme, _, rest = url.partition("://")
    if not mirror or scheme == "file" or rest.split("/")[0] == mirror.split("/")[2]:
        return url
    return f"{mirror.rstrip('/')}/{rest}"
