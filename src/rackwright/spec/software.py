"""What runs on the nodes, where it comes from, and how Rackwright reaches them."""

from typing import Annotated, Literal

from pydantic import Field

from rackwright.document.schema import Section
from rackwright.document.words import Image, Label, Name, Settings, Url, Version, form

User = Annotated[str, form(r"[a-z_][\w.-]{0,31}", "a user name", "write it like root or ops")]
LocalPath = Annotated[
    str, form(r"[^\0-\x1f\"%$]+", "a usable path", "leave out '\"', '%', '$' and control codes")
]
Suite = Annotated[
    str, form(r"[\w./-]+( [\w-]+)*", "an apt suite", "write it like ./ or 'bookworm main'")
]
Sysctl = Annotated[str, form(r"\w+(\.[\w-]+)+", "a kernel setting", "write it like vm.swappiness")]
Variable = Annotated[str, form(r"[A-Z][A-Z0-9_]*", "a variable", "write it like NCCL_DEBUG")]
OneLine = Annotated[str, form(r"[ -~]+", "one line of ASCII text", "keep it to one line")]
Registry = Annotated[
    str, form(r"[a-z0-9][a-z0-9.-]*(:\d+)?", "a registry host", "write it like nvcr.io")
]


class Access(Section):
    """Paths are relative to the spec. Host keys are always verified."""

    user: User = "root"
    switch_user: User | None = None
    """By default, the switch system's usual administrator."""
    ssh_key: LocalPath | None = None
    known_hosts: LocalPath | None = None


class Adoption(Section):
    """A cluster that someone else has built and runs, such as a cloud's."""

    kubeconfig: LocalPath
    context: OneLine | None = None


class Repository(Section):
    url: Url
    suite: Suite = "./"
    key: Url | None = None
    trusted: bool = False
    """Accept unsigned packages."""


class Nvidia(Section):
    driver: Version = "580.178.04"
    modules: Literal["open", "proprietary"] | None = None
    """By default open, where the GPU supports it."""
    fabric_manager: Version | None = None
    """What a site's image or mirror pins, for `check`. The roles install the driver's version."""
    cuda: Version | None = None
    """What the workloads are built with, for `check`."""


class Containerd(Section):
    restrict_oom_score: bool = False
    apparmor: bool = True


class Kubernetes(Section):
    version: Annotated[str, form(r"1\.\d+\.\d+", "a full version", "write it like 1.34.3")] = (
        "1.34.3"
    )
    image_repository: Image = "registry.k8s.io"
    cluster: Settings = {}
    """Merged into kubeadm's ClusterConfiguration."""
    kubelet: Settings = {}
    proxy: Settings = {}
    patches: dict[Label, Settings] = {}
    """kubeadm patches, by target such as `etcd`."""
    corefile: str | None = None


class Software(Section):
    repositories: dict[Name, Repository] | None = None
    """The site's package sources. Given these, the vendors' own are not added."""
    image_mirrors: dict[Registry, Url] = {}
    sysctls: dict[Sysctl, OneLine] = {}
    nvidia: Nvidia = Field(default_factory=Nvidia)
    nccl: dict[Variable, OneLine] = {}
    containerd: Containerd = Field(default_factory=Containerd)
    kubernetes: Kubernetes = Field(default_factory=Kubernetes)
