"""How the pods of an adopted pool reach its RDMA fabric."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.schema import Section
from rackwright.document.types import HostName, Interface, OneLine, OneOrMore, matching

EFA_RESOURCE = "vpc.amazonaws.com/efa"
_DNS_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"

Resource = Annotated[
    str,
    matching(
        r"(?!(nvidia|amd)\.com/gpu)[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?"
        r"/[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?",
        "the resource of an RDMA device",
        "write it as the nodes offer it, like rdma/ib",
    ),
]
Attachment = Annotated[
    str,
    matching(
        rf"{_DNS_LABEL}/{_DNS_LABEL}",
        "a network attachment",
        "write its namespace and name, like default/rail-0",
    ),
]
Device = Annotated[str, matching(r"[a-z][\w-]{0,62}", "an RDMA device", "write it like mlx5_0")]
Variable = Annotated[
    str,
    matching(
        r"(NCCL|RCCL|UCX|FI|OFI|NVSHMEM)_[A-Z0-9_]+",
        "a setting of NCCL, UCX or libfabric",
        "write it like NCCL_IB_TC",
    ),
]


class PoolRdma(Section):
    """What a job on several nodes is given."""

    type: Literal["infiniband", "roce", "efa"]
    resources: Annotated[dict[Resource, PositiveInt], Field(max_length=32)] = {}
    """What a pod asks of the site's device plugin. With none, Rackwright installs a plugin."""
    interfaces: Annotated[tuple[Interface, ...], OneOrMore] = ()
    """The NICs that Rackwright's plugin offers. By default, every InfiniBand port."""
    networks: Annotated[tuple[Attachment, ...], OneOrMore] = ()
    """The site's NetworkAttachmentDefinitions. A pod gets an interface on each."""
    gke_networks: Annotated[tuple[HostName, ...], Field(max_length=16), OneOrMore] = ()
    """GKE's Network objects. A pod gets each one's interface and resource."""
    devices: Annotated[tuple[Device, ...], OneOrMore] = ()
    """The only devices that NCCL uses. A node is fenced when one of them is not active."""
    env: dict[Variable, OneLine] = {}
    """Over Rackwright's own settings and `software.nccl`."""

    @property
    def needs_plugin(self) -> bool:
        return not (self.resources or self.gke_networks)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.type == "efa" and not self.resources:
            fix = f"add 'resources: {{{EFA_RESOURCE}: N}}', with the number that a node offers"
            raise SpecError("EFA's devices come from AWS's own plugin", fix)
        for key in ("networks", "gke_networks", "devices") if self.type == "efa" else ():
            if getattr(self, key):
                raise SpecError("libfabric finds EFA's devices by itself", "remove it", (key,))
        if self.gke_networks and self.type != "roce":
            raise SpecError("GKE's RDMA networks are RoCE", "write 'type: roce'", ("type",))
        if self.interfaces and not self.needs_plugin:
            fix = "remove it, or let Rackwright install a plugin by naming no resource"
            raise SpecError("the site's plugin chooses the NICs", fix, ("interfaces",))
        if self.type == "roce" and self.needs_plugin and not self.interfaces:
            fix = "list them in 'interfaces', or name the site's 'resources'"
            raise SpecError("nothing tells the RoCE NICs from the node's other NICs", fix)
        return self
