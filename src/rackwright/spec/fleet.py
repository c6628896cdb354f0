"""The top of the spec, and the checks that span a cluster's sections."""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from rackwright.core.errors import Key, SpecError, raise_all, suggest
from rackwright.document.schema import Section, describe
from rackwright.document.types import Label, Name, Reason
from rackwright.spec.access import Access, Adoption, Boot, Recovery, SiteAuthority
from rackwright.spec.catalog import Catalog
from rackwright.spec.components import SYSTEM_NAMESPACE
from rackwright.spec.health import Health
from rackwright.spec.networks import Addressing, Fabrics, ZeroTouch
from rackwright.spec.platform import Platform, Tenant
from rackwright.spec.pools import MAX_NODES, Pool
from rackwright.spec.racks import Facility, Floor, Materials, Rack
from rackwright.spec.storage import CENTRAL, Central, CentralAccess, Workload
from rackwright.spec.storage_kinds import AnyStoragePool
from rackwright.spec.switches import Switches
from rackwright.spec.vendors import Software

SPEC_VERSION = 1
NETWORK_GEAR = "network"


class Checks(Section):
    thresholds: dict[Label, str] = {}
    waive: dict[Label, Reason] = {}
    """The reason why each rule does not apply here."""


class Cluster(Section):
    description: str = ""
    adopt: Adoption | None = None
    managed: bool = True
    """Off, its nodes' hardware is verified over SSH, and nothing on them is changed."""
    scheduler: Name | None = None
    """`kubernetes`, or `none` for bare metal. By default it is `kubernetes` in a cluster that is
    adopted or has a control-plane pool, and `none` in any other."""
    pools: dict[Name, Pool] = Field(min_length=1)
    fabrics: Fabrics = Field(default_factory=Fabrics)
    racks: dict[Label, Rack] = {}
    floor: Floor = Field(default_factory=Floor)
    facility: Facility = Field(default_factory=Facility)
    materials: Materials = Field(default_factory=Materials)
    access: Access = Field(default_factory=Access)
    software: Software = Field(default_factory=Software)
    boot: Boot | None = None
    tenants: dict[Name, Tenant] = {}
    storage: dict[Name, AnyStoragePool] = {}
    central: CentralAccess | None = None
    workload: Workload = Field(default_factory=Workload)
    platform: Platform = Field(default_factory=Platform)
    health: Health | None = None
    switches: Switches = Field(default_factory=Switches)
    zero_touch: ZeroTouch = Field(default_factory=ZeroTouch)
    checks: Checks = Field(default_factory=Checks)

    @property
    def has_control_plane(self) -> bool:
        return any(pool.role == "control-plane" for pool in self.pools.values())

    @property
    def scheduler_name(self) -> str:
        """Return the scheduler that the spec names, or else the one that the pools imply."""
        return self.scheduler or ("kubernetes" if self.adopt or self.has_control_plane else "none")

    @property
    def has_kubernetes(self) -> bool:
        return self.scheduler_name == "kubernetes"

    def rack_names(self) -> dict[str, str]:
        """Map each declared rack, in floor order, to the entry that declares it."""
        names = {}
        for entry, rack in self.racks.items():
            if rack.count is None:
                names[entry] = entry
            else:
                names.update({f"{entry}-{n:02}": entry for n in range(1, rack.count + 1)})
        return names

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        raise_all(
            [
                *self._pool_errors(),
                *self._rack_errors(),
                *self._platform_errors(),
                *self._storage_errors(),
                *self._boot_errors(),
                *(() if self.managed else self._changes_asked()),
            ]
        )
        return self

    def _pool_errors(self) -> Iterator[SpecError]:
        for name, pool in self.pools.items():
            if name == NETWORK_GEAR:
                yield SpecError("this name stands for switches", "rename it", ("pools", name))
            if pool.power_cap and not self.access.bmc:
                key = ("pools", name, "power_cap")
                yield SpecError("a cap is set through the BMC", "add 'access.bmc'", key)
            for fabric in set(pool.fabrics or ()) - set(self.fabrics.rdma()):
                yield SpecError(
                    f"the cluster has no {fabric} fabric",
                    "declare it under 'fabrics'",
                    ("pools", name, "fabrics"),
                )

    def _boot_errors(self) -> Iterator[SpecError]:
        if self.boot is None:
            return
        if not self.software.os:
            yield SpecError("there is no system to install", "set 'software.os'", ("boot",))
        if not self.access.known_hosts:
            fix = "name a file in 'access.known_hosts'"
            yield SpecError("new host keys have nowhere to go", fix, ("boot",))

    def _changes_asked(self) -> Iterator[SpecError]:
        keys: list[Key] = [(key,) for key in ("adopt", "boot", "health") if getattr(self, key)]
        keys += [("fabrics", name) for name in self.fabrics.rdma()]
        keys += [
            ("fabrics", name)
            for name, network in self.fabrics.access().items()
            if not network.existing
        ]
        keys += [
            ("pools", name, "role")
            for name, pool in self.pools.items()
            if pool.role == "control-plane"
        ]
        keys += [
            ("pools", name, "power_cap") for name, pool in self.pools.items() if pool.power_cap
        ]
        for key in keys:
            fix = "remove 'managed: false', or this; a network may be 'existing'"
            yield SpecError("a cluster that is not managed cannot have this built", fix, key)

    def _rack_errors(self) -> Iterator[SpecError]:
        if sum(rack.count or 1 for rack in self.racks.values()) > MAX_NODES:
            yield SpecError(f"over the limit of {MAX_NODES:,} racks", "", ("racks",))
            return
        racks = self.rack_names()
        if len(racks) != sum(rack.count or 1 for rack in self.racks.values()):
            yield SpecError("two entries give the same rack name", "rename one", ("racks",))
        holdable = [*self.pools, NETWORK_GEAR]
        for name, rack in self.racks.items():
            for unknown in set(rack.holds) - set(holdable):
                key = ("racks", name, "holds")
                yield SpecError(f"there is no pool '{unknown}'", suggest(unknown, holdable), key)
        for name, pool in self.pools.items():
            for index, node in enumerate(pool.nodes):
                if racks and node.rack and node.rack not in racks:
                    yield SpecError(
                        f"there is no rack '{node.rack}'",
                        suggest(node.rack, racks),
                        ("pools", name, "nodes", index, "rack"),
                    )

    def _platform_errors(self) -> Iterator[SpecError]:
        for name in self.tenants:
            if name in ("default", SYSTEM_NAMESPACE) or name.startswith("kube-"):
                yield SpecError("this namespace is the system's", "rename it", ("tenants", name))
            if self.tenants[name].notify and not self.health:
                key = ("tenants", name, "notify")
                yield SpecError(
                    "nothing here sends messages", "add 'health: {}' to the cluster", key
                )
        if (pool := self.platform.pool) and pool not in self.pools:
            fix = suggest(pool, self.pools)
            yield SpecError(f"there is no pool '{pool}'", fix, ("platform", "pool"))

    def _storage_errors(self) -> Iterator[SpecError]:
        for name, store in self.storage.items():
            key: Key = ("storage", name, "pool")
            if name == CENTRAL:
                yield SpecError("this name is the central store's", "rename it", key[:2])
            if store.pool and store.pool not in self.pools:
                fix = suggest(store.pool, self.pools)
                yield SpecError(f"there is no pool '{store.pool}'", fix, key)
            elif store.type == "local-nvme" and (
                self.adopt or not self.pools[store.pool or ""].cache
            ):
                fix = "give it a 'cache', in a cluster that is not adopted"
                yield SpecError(f"'{store.pool}' has no cache disks of ours", fix, key)
        known = [*self.storage, *([CENTRAL] if self.central else [])]
        for name, key in self._storage_references():
            if name not in known:
                fix = (
                    "give the cluster 'central' lines" if name == CENTRAL else suggest(name, known)
                )
                yield SpecError(f"there is no storage '{name}' here", fix, key)

    def _storage_references(self) -> Iterator[tuple[str, Key]]:
        if self.workload.checkpoint:
            yield self.workload.checkpoint.to, ("workload", "checkpoint", "to")
        for name, dataset in self.workload.datasets.items():
            yield dataset.storage, ("workload", "datasets", name, "storage")
        for tenant_name, tenant in self.tenants.items():
            for name, volume in tenant.volumes.items():
                yield volume.storage, ("tenants", tenant_name, "volumes", name, "storage")


class Fleet(Section):
    version: int
    name: Label
    description: str = ""
    currency: Label = "USD"
    addressing: Addressing = Field(default_factory=Addressing)
    authority: SiteAuthority | None = None
    recovery: Recovery | None = None
    catalog: Catalog
    defaults: dict[str, Any] = {}
    """Cluster sections that every cluster starts from. They are checked where they are used."""
    clusters: dict[Name, Cluster] = Field(min_length=1)
    central: Central | None = None
    phases: dict[Label, dict[Name, dict[Name, NonNegativeInt]]] = {}
    """In order: the size that each pool has reached, by cluster, when a phase is built."""

    @model_validator(mode="after")
    def _clusters_agree(self) -> Self:
        raise_all([*self._central_errors(), *self._phase_errors(), *self._cache_errors()])
        return self

    def _cache_errors(self) -> Iterator[SpecError]:
        for name, cluster in self.clusters.items():
            for pool_name, pool in cluster.pools.items():
                fitted = self.catalog.servers[pool.server].disks
                if pool.cache and not pool.cache.chooses and not fitted:
                    yield SpecError(
                        f"the catalogue lists no data disk for {pool.server}",
                        "give the disks' 'size', 'kind', 'model' or names",
                        ("clusters", name, "pools", pool_name, "cache"),
                    )

    def _central_errors(self) -> Iterator[SpecError]:
        if self.central and self.central.cluster not in self.clusters:
            fix = suggest(self.central.cluster, self.clusters)
            yield SpecError("there is no such cluster", fix, ("central", "cluster"))
        for index, name in enumerate(self.central.queue if self.central else ()):
            at = ("central", "queue", index)
            if name not in self.clusters:
                yield SpecError("there is no such cluster", suggest(name, self.clusters), at)
            elif self.central and name == self.central.cluster:
                yield SpecError("the queue's host cannot take work from it", "remove it", at)
        for name, cluster in self.clusters.items():
            if cluster.central and not self.central:
                key = ("clusters", name, "central")
                yield SpecError("the fleet has no central store", "add a top-level 'central'", key)

    def _phase_errors(self) -> Iterator[SpecError]:
        reached: dict[tuple[str, str], int] = {}
        for phase, clusters in self.phases.items():
            for name, sizes in clusters.items():
                key: Key = ("phases", phase, name)
                if name not in self.clusters:
                    yield SpecError("there is no such cluster", suggest(name, self.clusters), key)
                    continue
                pools = self.clusters[name].pools
                for pool, size in sizes.items():
                    before, at = reached.get((name, pool), 0), (*key, pool)
                    if pool not in pools:
                        yield SpecError("there is no such pool", suggest(pool, pools), at)
                    elif size > pools[pool].reserved:
                        message = f"{size} is more than the pool's {pools[pool].reserved} nodes"
                        yield SpecError(message, "raise the pool's 'grow_to'", at)
                    elif size < before:
                        message = f"{size} is fewer than the {before} of an earlier phase"
                        yield SpecError(message, "give the size reached, not the number added", at)
                    reached[name, pool] = size

    @field_validator("version")
    @classmethod
    def _known_version(cls, value: int) -> int:
        if value != SPEC_VERSION:
            raise SpecError(
                f"this Rackwright reads spec version {SPEC_VERSION}, not {describe(value)}",
                f"write 'version: {SPEC_VERSION}', or upgrade Rackwright",
            )
        return value

    @field_validator("clusters")
    @classmethod
    def _within_limits(cls, clusters: dict[str, Cluster]) -> dict[str, Cluster]:
        if "central" in clusters:
            raise SpecError(
                "this name is reserved for the stack that clusters share", "rename it", ("central",)
            )
        total = sum(pool.reserved for c in clusters.values() for pool in c.pools.values())
        if total > MAX_NODES:
            raise SpecError(
                f"{total:,} nodes, with growth, is over the limit of {MAX_NODES:,}",
                "split the fleet into several specs",
            )
        return clusters
