"""What Pulumi declares inside a cluster: tenants and platform components."""

from typing import Annotated

from pydantic import Field

from rackwright.document.schema import Section
from rackwright.document.units import Bytes
from rackwright.document.words import Image, Name, OneOrMore
from rackwright.spec.storage import Volume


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
    volumes: dict[Name, Volume] = {}
    privileged: bool = False
    """Lifts pod security, as host networking needs. Such a tenant can take over a node."""


class DevicePlugin(Section):
    enabled: bool = True
    image: Image = "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"


class Platform(Section):
    device_plugin: DevicePlugin = Field(default_factory=DevicePlugin)
