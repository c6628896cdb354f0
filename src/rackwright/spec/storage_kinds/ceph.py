"""Ceph on a node pool's disks, through Rook. All of a cluster's Ceph pools are one Ceph."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field

from rackwright.core.errors import SpecError
from rackwright.document.types import OneOrMore, matching
from rackwright.spec.file_systems import JuiceFs
from rackwright.spec.planned import PlannedCluster
from rackwright.spec.pools import StableDisk
from rackwright.spec.storage import AccessMode, Client, StoragePool

if TYPE_CHECKING:
    from rackwright.spec.fleet import Cluster

GATEWAY_PORT = 7480
"""The port of a pool's S3 gateways, on their nodes and on their Service."""
_MODULES = {"file": "ceph", "block": "rbd"}

Erasure = Annotated[
    str, matching(r"([2-9]|1\d)\+[1-9]", "an erasure code", "write data+parity, like 4+2")
]


class Ceph(StoragePool):
    type: Literal["ceph"]
    disks: Annotated[tuple[StableDisk, ...], OneOrMore] = ()
    erasure: Erasure | None = None
    serves: Annotated[tuple[Literal["file", "block", "object"], ...], OneOrMore] = Field(
        ("file", "block"), min_length=1
    )
    device_class: Literal["nvme", "ssd", "hdd"] | None = None
    key_type: Literal["aes", "aes256k"] = "aes"
    """Of the CephX keys with which nodes mount it. `aes256k` needs Linux 7.0 on every node."""
    plain_http: bool = False
    """Whether its S3 gateways go without TLS, for clients that cannot use the fleet's authority."""

    declared_by = "disks"
    needs = ("pool",)
    offers_blocks = True

    @property
    def code(self) -> tuple[int, int] | None:
        """The erasure code's data and parity chunks."""
        data, _, parity = (self.erasure or "").partition("+")
        return (int(data), int(parity)) if self.erasure else None

    @property
    def width(self) -> int:
        """Over how many racks Ceph spreads each object."""
        return sum(self.code) if self.code else self.replicas

    @property
    def overhead(self) -> float:
        return self.width / (self.code[0] if self.code else 1)

    @property
    def volume_types(self) -> tuple[str, ...]:
        return self.serves if self.disks else ("file",)

    def access_mode(self, *, adopted: bool) -> AccessMode:
        return "class" if self.disks else "design"

    def node_client(self, pool: str) -> Client:
        """Return the kernel's modules, since any node may be given a pod with a Ceph volume."""
        if not self.disks:
            return Client()
        modules = tuple(_MODULES[served] for served in self.serves if served in _MODULES)
        return Client(purposes=("lvm",) if pool == self.pool else (), modules=modules)

    def unused_keys(self) -> Iterator[tuple[str, str]]:
        if self.erasure and not self.disks:
            yield "replicas", "the pool has 'erasure'"
        if not self.disks:
            yield "serves device_class key_type plain_http", "the pool has no 'disks'"
        elif "object" not in self.serves:
            yield "plain_http", "the pool serves no objects"

    def cluster_errors(self, name: str, cluster: PlannedCluster) -> Iterator[SpecError]:
        yield from super().cluster_errors(name, cluster)
        if self.disks:
            yield from self._node_errors(cluster)
            yield from self._name_errors(name, cluster.spec)
            yield from self._plain_http_errors(name, cluster)

    def _node_errors(self, cluster: PlannedCluster) -> Iterator[SpecError]:
        pool = cluster.spec.pools[str(self.pool)]
        if pool.cache:
            fix = f"remove the cache of '{self.pool}'"
            yield SpecError("Ceph and the cache could take the same disks", fix, ("pool",))
        if cluster.spec.adopt and not pool.selector:
            fix = f"give '{self.pool}' a 'selector'"
            yield SpecError("Ceph would take disks on every node", fix, ("pool",))
        first = next(iter(rook_pools(cluster.spec).values()))
        if set(self.disks) != set(first.disks):
            fix = "give each the same 'disks', and tell them apart by 'device_class'"
            yield SpecError("a cluster's Ceph pools are one Ceph", fix, ("disks",))
        if self.key_type != first.key_type:
            fix = "give each the same 'key_type'"
            yield SpecError("a cluster's Ceph pools are one Ceph", fix, ("key_type",))
        gateways = len(gateways_on(cluster.spec, str(self.pool)))
        if "object" in self.serves and gateways > max(cluster.size(str(self.pool)), 1):
            message = (
                f"each of the {gateways} pools that serve objects needs a node for its gateway"
            )
            fix = f"add nodes to '{self.pool}', or serve objects from fewer pools"
            yield SpecError(message, fix, ("serves",))

    def _name_errors(self, name: str, spec: "Cluster") -> Iterator[SpecError]:
        if "file" in self.serves and name[0].isdigit():
            message = "Ceph's metadata servers take this name, and theirs cannot start with a digit"
            yield SpecError(message, "start it with a letter")
        for storage_class in (f"{name}-{served}" for served in self.serves if served != "file"):
            other = spec.storage.get(storage_class)
            if other is None or other.storage_class or "file" not in other.volume_types:
                continue
            if other.access_mode(adopted=bool(spec.adopt)) != "design":
                yield SpecError(f"its class '{storage_class}' is also that pool's", "rename one")

    def _plain_http_errors(self, name: str, cluster: PlannedCluster) -> Iterator[SpecError]:
        """Yield a mistake for each http bucket on these gateways, which their TLS would cut off."""
        if self.plain_http or "object" not in self.serves:
            return
        nodes = cluster.addresses(str(self.pool))
        hosts = {f"rook-ceph-rgw-{name}", *nodes, *nodes.values()}
        for bucket in _bucket_urls(cluster):
            url = urlsplit(bucket)
            host = url.hostname or ""
            is_plain = url.scheme == "http" and url.netloc.endswith(f":{GATEWAY_PORT}")
            if is_plain and hosts & {host, host.partition(".")[0]}:
                message = f"its gateways speak only TLS, and the spec has the bucket {bucket}"
                yield SpecError(message, "use https there, or add 'plain_http: true'")


def _bucket_urls(cluster: PlannedCluster) -> list[str]:
    stores: list[object] = [*cluster.spec.storage.values()]
    stores += [cluster.fleet.central.store] if cluster.fleet.central else []
    users = [store for store in stores if isinstance(store, JuiceFs)]
    return [bucket.url for user in users for bucket in (user.objects, user.offsite) if bucket]


def rook_pools(spec: "Cluster") -> dict[str, Ceph]:
    """Return the Ceph pools that have `disks`, and so are ours to run."""
    return {
        n: store for n, store in spec.storage.items() if isinstance(store, Ceph) and store.disks
    }


def gateways_on(spec: "Cluster", pool: str) -> list[str]:
    """Return the Ceph pools whose S3 gateways run on this node pool."""
    return [
        name
        for name, store in rook_pools(spec).items()
        if store.pool == pool and "object" in store.serves
    ]


KIND = Ceph
