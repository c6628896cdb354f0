"""Each tenant's claims: its own volumes, their older tiers, and what others share with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.stores import AnyStore, access_mode, site_class, stores
from rackwright.spec.storage import CENTRAL, AccessMode, PersonalFolder, StoragePool, Volume

VOLUMES = "volumes"
"""The folder, at the top of a file system, that holds TENANT/VOLUME."""


@dataclass(frozen=True, eq=False)
class Claim:
    tenant: str
    name: str
    storage: str
    access_mode: AccessMode
    volume: Volume
    owner: str
    folder: str
    """From the top of the file system."""
    many_nodes: bool = True
    read_only: bool = False
    older: str | None = None
    """The claim to which its files move when they have aged."""

    @property
    def is_own(self) -> bool:
        return self.tenant == self.owner

    @property
    def disk(self) -> str:
        """Where a worker finds an NVMe-oF volume."""
        return f"/dev/disk/by-id/nvme-uuid.{self.volume.namespace}"

    @property
    def logins(self) -> dict[str, str]:
        """Map each personal folder's name to its owner's user name in Kubernetes."""
        users = self.volume.users if self.is_own else {}
        return {name: folder.login or name for name, folder in users.items()}


@dataclass(frozen=True, order=True)
class FolderQuota:
    folder: str
    size: int
    files: int
    """0 for no limit."""


def tiers(known: dict[str, AnyStore], first: str) -> list[str]:
    """Return a store, and then those that its files age to, in order."""
    chain = [first]
    while (following := known[chain[-1]].ages_to) in known and following not in chain:
        chain.append(following)
    return chain


def claims(cluster: ClusterPlan) -> list[Claim]:
    """Return every tenant's claims: of its volumes, their older tiers, and those shared with it."""
    known, access = stores(cluster), cluster.spec.central
    every = [
        claim
        for tenant_name, tenant in cluster.spec.tenants.items()
        for name, volume in tenant.volumes.items()
        for claim in _claims_of_volume(cluster, known, tenant_name, name, volume)
    ]
    every += [
        replace(
            claim, tenant=reader, name=f"{claim.owner}-{claim.name}", read_only=True, older=None
        )
        for claim in every
        for reader in claim.volume.shared_with
        if reader in cluster.spec.tenants
    ]
    mirrored = bool(access and access.mirror)
    return [replace(c, read_only=True) if mirrored and c.storage == CENTRAL else c for c in every]


def _claims_of_volume(
    cluster: ClusterPlan, known: dict[str, AnyStore], tenant: str, name: str, volume: Volume
) -> Iterator[Claim]:
    chain = tiers(known, volume.storage)
    names = [name, *(f"{name}-{known[later].tier or later}" for later in chain[1:])]
    # Files keep their paths as they age, so personal folders are private in every tier.
    users = {
        user: PersonalFolder.model_construct(login=folder.login)
        for user, folder in volume.users.items()
    }
    for storage, claim_name, older in zip(chain, names, [*names[1:], None], strict=True):
        store = known[storage]
        settings = (
            volume
            if claim_name == name
            else Volume.model_construct(
                None, storage=storage, size=volume.size, users=users, common=volume.common
            )
        )
        single = settings.block or (isinstance(store, StoragePool) and not store.many_nodes)
        mode, folder = access_mode(cluster, store), f"{VOLUMES}/{tenant}/{claim_name}"
        yield Claim(
            tenant, claim_name, storage, mode, settings, tenant, folder, not single, older=older
        )


def is_declared(claim: Claim) -> bool:
    """Return whether the stack declares the claim. A local pool has one for each tenant instead."""
    return claim.access_mode not in ("design", "local")


def users_of(cluster: ClusterPlan, storage: str) -> list[ClusterPlan]:
    """Return the clusters that use a store: this one, or all that have lines to the central one."""
    if storage != CENTRAL:
        return [cluster]
    return [cluster.sibling(name) for name, spec in cluster.fleet.clusters.items() if spec.central]


def quotas(clusters: Iterable[ClusterPlan], storage: str) -> list[FolderQuota]:
    """Return the limits of every folder of a store's volumes, each before those inside it."""
    limits = set()
    for claim in (claim for cluster in clusters for claim in claims(cluster)):
        if claim.storage == storage and claim.is_own:
            limits.add(FolderQuota(claim.folder, claim.volume.size, claim.volume.files or 0))
            limits |= {
                FolderQuota(
                    f"{claim.folder}/users/{user}",
                    limit.size or claim.volume.size,
                    limit.files or 0,
                )
                for user, limit in claim.volume.users.items()
                if limit.size or limit.files
            }
    return sorted(limits)


def why_unlimited(store: StoragePool) -> str | None:
    """Return why nothing that Rackwright declares holds the pool's volumes to their size."""
    if store.storage_class and store.type != "local-nvme":
        return f"Rackwright cannot know whether the site's class {store.storage_class} has limits"
    return store.why_unlimited()


def class_of(cluster: ClusterPlan, storage: str, *, block: bool = False) -> str:
    """Return the name of the StorageClass of a store's shared folders, or of its disks."""
    return site_class(stores(cluster)[storage]) or (f"{storage}-block" if block else storage)


def operators_claim(storage: str) -> str:
    """Return the name of the operators' own claim on a store, in the system's namespace.

    It has the top of a file system, or a volume to measure a class with.
    """
    return f"store-{storage}"
