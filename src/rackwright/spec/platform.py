"""What Pulumi declares inside a cluster: tenants, storage pools and platform components."""

from typing import Annotated, Literal

from pydantic import Field

from rackwright.document.schema import Section
from rackwright.document.units import Bytes
from rackwright.document.words import Image, Name, OneOrMore


class Quota(Section):
    gpus: int | None = Field(None, ge=0)
    cpus: int | None = Field(None, ge=0)
    memory: Bytes | None = None


class Tenant(Section):
    description: str = ""
    groups: Annotated[tuple[str, ...], OneOrMore] = ()
    """Identity-provider groups that may run work in the tenant's namespace."""
    viewers: Annotated[tuple[str, ...], OneOrMore] = ()
    quota: Quota = Field(default_factory=Quota)
    privileged: bool = False
    """Lifts pod security, as host networking needs. Such a tenant can take over a node."""


class StoragePool(Section):
    type: Literal["local-nvme"]
    pool: Name
    """The node pool whose cache disks hold it."""
    size: Bytes = 10**12
    """The size of each tenant's claim. A local disk does not enforce it."""


class DevicePlugin(Section):
    enabled: bool = True
    image: Image = "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"


class Platform(Section):
    device_plugin: DevicePlugin = Field(default_factory=DevicePlugin)
