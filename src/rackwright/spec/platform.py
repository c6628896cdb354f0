"""What Pulumi declares inside a cluster: tenants and platform components."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rackwright.core.errors import SpecError, spelled
from rackwright.document.choices import OneOf
from rackwright.document.letter_case import with_keys
from rackwright.document.schema import Section
from rackwright.document.types import HostName, Image, Label, Name, OneOrMore, Settings, matching
from rackwright.document.units import Bytes, Retention, Seconds
from rackwright.spec.components import COMPONENTS, default_images
from rackwright.spec.health import Receivers
from rackwright.spec.software import Registry
from rackwright.spec.storage import NodeAccount, Volume
from rackwright.spec.workloads import DevMachine, Inference

ComponentName = Annotated[str, OneOf(lambda: COMPONENTS)]
ToolName = Annotated[str, OneOf(default_images)]


def _switch(value: Any) -> Any:
    """Read `true` and `false` as `on` and `off`, which tools that rewrite YAML turn into them."""
    words = {"true": "on", "yes": "on", "false": "off", "no": "off"}
    return words.get(value.lower(), value) if isinstance(value, str) else value


State = Annotated[Literal["on", "off", "site"], BeforeValidator(_switch)]
ChartSource = Annotated[
    str,
    matching(
        r"((https?|oci)://|\.{0,2}/)[\w.:/~%+ -]+",
        "a chart source without credentials",
        "write it like https://host/path, oci://host/path or ./folder",
        echo=False,
    ),
]


class Quota(Section):
    gpus: int | None = Field(None, ge=0)
    """The most that the tenant may hold, borrowed ones included."""
    cpus: int | None = Field(None, ge=0)
    memory: Bytes | None = None
    guaranteed: dict[Label, NonNegativeInt] | None = None
    """GPUs by accelerator. By default, an equal part of what other tenants are not guaranteed."""
    borrow: bool = True
    lend: bool = True
    shares: int | None = Field(None, ge=0)
    """The most parts of shared GPUs, in each pool that has them."""

    @field_validator("guaranteed", mode="before")
    @classmethod
    def _catalogue_ids(cls, value: Any, info: ValidationInfo) -> Any:
        known = (info.context or {}).get("accelerators")
        return (
            with_keys(value, lambda key: spelled(key, known)) if isinstance(known, dict) else value
        )

    @model_validator(mode="after")
    def _guarantee_is_within_the_limit(self) -> Self:
        total = sum((self.guaranteed or {}).values())
        if self.gpus is not None and total > self.gpus:
            message = f"{total} GPUs are guaranteed, but the limit is {self.gpus}"
            raise SpecError(message, "raise 'gpus', or remove it", ("guaranteed",))
        return self


class Tenant(Section):
    description: str = ""
    groups: Annotated[tuple[str, ...], OneOrMore] = ()
    """Identity-provider groups that may run work in the tenant's namespace."""
    viewers: Annotated[tuple[str, ...], OneOrMore] = ()
    quota: Quota = Field(default_factory=Quota)
    volumes: dict[Name, Volume] = {}
    accounts: Annotated[tuple[NodeAccount, ...], OneOrMore] = ()
    """Accounts on the workers, or groups as `@NAME`, that find its volumes under /volumes."""
    privileged: bool = False
    """Lifts pod security, as host networking needs. Such a tenant can take over a node."""
    dev: dict[Name, DevMachine] = {}
    inference: dict[Name, Inference] = {}
    notify: Receivers = ()
    """Told of its jobs, and of the nodes that were fenced under them."""
    rotation: int = Field(0, ge=0)
    """Another number gives the tenant new generated credentials."""

    @property
    def workloads(self) -> dict[tuple[str, str], DevMachine | Inference]:
        """Its dev machines and inference services, by their key and name in the spec."""
        dev = {("dev", name): machine for name, machine in self.dev.items()}
        return dev | {("inference", name): service for name, service in self.inference.items()}


class DevicePlugin(Section):
    enabled: bool = True
    image: Image = "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"


class ComponentSettings(Section):
    state: State = "on"
    """`site`: the site runs it, and only the objects that use it are declared."""
    version: Label | None = None
    chart: ChartSource | None = None
    """A repository, as `platform.charts`, or the folder or archive of the chart itself."""
    namespace: HostName | None = None
    values: Settings = {}
    """Over a chart's values. For a component that has no chart, over its pods' spec."""

    shorthand = "state"


class Images(Section):
    origins: Annotated[tuple[Registry, ...], Field(max_length=50), OneOrMore] = (
        "docker.io",
        "registry.k8s.io",
        "nvcr.io",
        "quay.io",
        "ghcr.io",
    )
    """The registries that are cached."""
    cache_size: Bytes = 100 * 10**9
    """For each origin."""
    preheat: Annotated[tuple[Image, ...], OneOrMore] = ()
    saved: Image | None = None
    """A registry and path of the site's for saved images, in place of ours."""
    saved_size: Bytes = 10**12
    tools: dict[ToolName, Image] = {}


class Gateway(Section):
    tls_secret: HostName | None = None
    """In the namespace rackwright-system."""


class Monitoring(Section):
    retention: Retention = 31 * 86400
    size: Bytes = 100 * 10**9
    """For metrics, and as much again for logs."""


class Verify(Section):
    ready_timeout: Seconds = Field(1200, gt=0)
    """How long `up` waits for the components to be ready."""
    timeout: Seconds = Field(300, gt=0)
    """How long a test's pod may take, and how long `up` waits for the last few nodes."""
    skip_classes: Annotated[tuple[HostName, ...], OneOrMore] = ()
    """StorageClasses of which no test volume is made, as where one is slow or costly."""


class Platform(Section):
    device_plugin: DevicePlugin = Field(default_factory=DevicePlugin)
    default: State = "on"
    """For the components that are not listed."""
    components: dict[ComponentName, ComponentSettings] = {}
    charts: ChartSource | None = None
    """One source for every chart. A folder holds NAME-VERSION.tgz."""
    pool: Name | None = None
    """Where its services run. By default workers without GPUs, or else the control nodes."""
    storage_class: HostName | None = None
    images: Images = Field(default_factory=Images)
    gateway: Gateway = Field(default_factory=Gateway)
    monitoring: Monitoring = Field(default_factory=Monitoring)
    verify: Verify = Field(default_factory=Verify)
