"""Mistakes in a cluster's stores, volumes and datasets."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args
from urllib.parse import urlsplit

from netaddr import valid_ipv4

from rackwright.core.errors import Key, SpecError, suggest
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform.components import Planned
from rackwright.plan.storage.stores import (
    AnyStore,
    access_mode,
    hosts_store,
    is_enterprise,
    juicefs_stores,
    stores,
    type_of,
)
from rackwright.plan.storage.volumes import claims, is_declared, quotas, tiers, users_of
from rackwright.plan.storage.warming import cached_pools
from rackwright.spec.file_systems import enterprise_only
from rackwright.spec.storage import CENTRAL, CentralAccess, StoragePool, Store, Tier, Volume

_LONGEST_NAME = 30
_TIERS = get_args(Tier)
_STORE: Key = ("central", "store")

_UNSHARED = (
    "a volume that a driver makes cannot be shared; one on JuiceFS, NFS or Lustre can, as can one "
    "on an appliance without 'api'"
)


def storage_errors(cluster: ClusterPlan) -> Iterator[SpecError]:
    """Yield the mistakes in a cluster's stores, volumes and datasets, keyed from the spec's top."""
    mistakes = (*_pools(cluster), *_access(cluster), *_volumes(cluster), *_datasets(cluster))
    for mistake in mistakes:
        yield SpecError(mistake.message, mistake.fix, ("clusters", cluster.name, *mistake.key))
    if hosts_store(cluster):
        yield from _central(cluster)


def _central(host: ClusterPlan) -> Iterator[SpecError]:
    assert host.fleet.central
    store = host.fleet.central.store
    if not host.spec.has_kubernetes:
        message = f"the store's services run in Kubernetes, and {host.name} has none"
        yield SpecError(message, "give it a control-plane pool", ("central", "cluster"))
    if host.spec.adopt and not (store.metadata or store.is_enterprise):
        fix = "name a database that every cluster reaches in 'metadata'"
        yield SpecError("an adopted cluster has no address of ours for a database", fix, _STORE)
    if store.retention:
        fix = "remove it: the central store is the last tier"
        yield SpecError("its files do not age", fix, (*_STORE, "retention"))
    limits = Counter(quota.folder for quota in quotas(users_of(host, CENTRAL), CENTRAL))
    for folder in (folder for folder, count in limits.items() if count > 1):
        message = (
            f"the clusters give {folder.partition('/')[2]} different limits, and it is one folder"
        )
        yield SpecError(message, "declare the volume once, under 'defaults'", _STORE)


def _pools(cluster: ClusterPlan) -> Iterator[SpecError]:
    known = stores(cluster)
    for name, store in cluster.spec.storage.items():
        for mistake in store.cluster_errors(name, Planned(cluster)):
            yield SpecError(mistake.message, mistake.fix, ("storage", name, *mistake.key))
        if store.retention:
            yield from _ageing(cluster, known, name)


def _ageing(cluster: ClusterPlan, known: dict[str, AnyStore], name: str) -> Iterator[SpecError]:
    store, at = known[name], ("storage", name, "ages_to")
    if (
        access_mode(cluster, store) in ("design", "local", "device")
        or not cluster.spec.has_kubernetes
    ):
        message = "files age inside tenants' volumes, and this pool has none that a job can share"
        yield SpecError(message, "remove it", ("storage", name, "retention"))
    if store.ages_to is None:
        return
    if (later := known.get(store.ages_to)) is None:
        yield SpecError("there is no such storage here", suggest(store.ages_to, known), at)
    elif known[tiers(known, name)[-1]].ages_to == name:
        yield SpecError("files would go round for ever", "end the chain", at)
    elif access_mode(cluster, later) in ("design", "local", "device"):
        yield SpecError(f"no volume can be made on '{store.ages_to}'", "name another", at)
    elif store.tier and later.tier and _TIERS.index(later.tier) <= _TIERS.index(store.tier):
        yield SpecError(f"{later.tier} is no colder than {store.tier}", "name another", at)


def _access(cluster: ClusterPlan) -> Iterator[SpecError]:
    access, central = cluster.spec.central, cluster.fleet.central
    if not (access and central):
        return
    store, checkpoint = central.store, cluster.spec.workload.checkpoint
    if access.mirror and not store.is_enterprise:
        yield enterprise_only("mirror file systems", ("central", "mirror"))
    if access.cache_group and not store.is_enterprise:
        yield from _cache_group(cluster, store)
    if store.is_enterprise and store.objects and not cluster.spec.has_kubernetes:
        message = "the Enterprise edition is mounted through Kubernetes"
        yield SpecError(message, "give the cluster a control-plane pool", ("central",))
    if access.cache_group and access.cache_group not in cached_pools(cluster):
        fix = suggest(access.cache_group, cached_pools(cluster))
        yield SpecError("this is no pool of workers with a cache", fix, ("central", "cache_group"))
    if access.mirror and checkpoint and checkpoint.to == CENTRAL:
        key_of: Key = ("workload", "checkpoint", "to")
        yield SpecError("a mirror is read-only", "checkpoint to another pool", key_of)
    yield from _line_addresses(cluster, access, store)


def _line_addresses(
    cluster: ClusterPlan, access: CentralAccess, store: Store
) -> Iterator[SpecError]:
    at = ("central", "addresses")
    if access.addresses and access_mode(cluster, store) == "static":
        fix = "remove them, and let the network choose the line"
        yield SpecError("the driver's mounts do not change lines", fix, at)
    for key, url, by_line in (
        ("objects", store.objects and store.objects.url, any(e.objects for e in access.addresses)),
        ("metadata", store.metadata, any(e.metadata for e in access.addresses)),
    ):
        host = (urlsplit(url).hostname or "") if url else "name"
        if by_line and (valid_ipv4(host) or "," in host):
            fix = f"use one host name in the store's '{key}'"
            yield SpecError(f"a line cannot give {host} another address", fix, at)


def _cache_group(cluster: ClusterPlan, store: Store) -> Iterator[SpecError]:
    at = ("central", "cache_group")
    if cluster.spec.adopt:
        yield enterprise_only("cache groups on nodes that Rackwright does not build", at)
    url = urlsplit(store.objects.url if store.objects else "")
    host, fix = url.hostname or "", "use its host name in the store's 'objects'"
    if host == "localhost" or host.startswith("127."):
        yield SpecError(f"the members of a group cannot share a bucket at {host}", fix, at)
    elif url.scheme == "https" and valid_ipv4(host):
        yield SpecError(f"nginx cannot verify a certificate for the address {host}", fix, at)


def _volumes(cluster: ClusterPlan) -> Iterator[SpecError]:
    known = stores(cluster)
    for tenant_name, tenant in cluster.spec.tenants.items():
        for name, volume in tenant.volumes.items():
            at = ("tenants", tenant_name, "volumes", name)
            for key, message, fix in (
                *_against_store(cluster, known[volume.storage], volume),
                *_sharing(cluster, tenant_name, volume),
            ):
                yield SpecError(message, fix, (*at, key))
    declared = list(filter(is_declared, claims(cluster)))
    local = [name for name, store in known.items() if access_mode(cluster, store) == "local"]
    names = Counter((claim.tenant, claim.name) for claim in declared)
    disks = Counter(claim.volume.namespace for claim in declared)
    for claim in declared:
        place = ("tenants", claim.owner, "volumes")
        if names[claim.tenant, claim.name] > 1 or claim.name in local:
            yield SpecError(f"{claim.tenant} gets two called '{claim.name}'", "rename one", place)
        if len(claim.name) > _LONGEST_NAME:
            message = f"'{claim.name}' would be over {_LONGEST_NAME} characters"
            yield SpecError(message, "shorten the volume's name", place)
        if claim.volume.namespace and disks[claim.volume.namespace] > 1:
            yield SpecError(f"{claim.volume.namespace} is given twice", "give each its own", place)
        if claim.older and not claim.many_nodes:
            yield SpecError(f"'{claim.name}' is one node's, so cannot age", "move it", place)


def _against_store(
    cluster: ClusterPlan, store: AnyStore, volume: Volume
) -> Iterator[tuple[str, str, str]]:
    """Yield the key, message and fix of each thing that the volume asks and its store lacks."""
    mode, pool = access_mode(cluster, store), store if isinstance(store, StoragePool) else None
    juicefs = type_of(store) == "juicefs" and mode != "class"
    limits_users = any(folder.size or folder.files for folder in volume.users.values())
    community, folders = juicefs and not is_enterprise(store), mode in ("host", "static", "design")
    for key, asked, possible, message in (
        ("files", volume.files, juicefs, "only JuiceFS limits a volume's files"),
        ("users", limits_users, juicefs, "only JuiceFS limits a folder inside a volume"),
        ("s3", volume.s3, community, "the gateway is for JuiceFS's community edition"),
        ("shared_with", volume.shared_with, folders, _UNSHARED),
        (
            "block",
            volume.block,
            pool and pool.offers_blocks,
            "only Ceph has both folders and disks",
        ),
        (
            "namespace",
            volume.namespace,
            mode == "device",
            "its pool has no NVMe-oF 'targets' of its own",
        ),
    ):
        if asked and not possible:
            yield key, message, "remove it, or move the volume"
    if mode == "device" and not volume.namespace:
        yield "storage", "it is not said which of the target's disks this is", "add 'namespace:'"
    wanted = "block" if volume.block else "file"
    if pool and pool.offers_blocks and pool.is_declared and wanted not in pool.volume_types:
        yield "storage", f"this pool serves no {wanted} volumes", f"add {wanted} to its 'serves'"


def _sharing(cluster: ClusterPlan, tenant: str, volume: Volume) -> Iterator[tuple[str, str, str]]:
    """Yield the key, message and fix of each mistake in who may use the volume."""
    if volume.common and not volume.users:
        yield "common", "with no 'users', every member has the whole volume", "remove it"
    if "users" in volume.common:
        yield "common", "'users' holds the personal folders", "remove it from the list"
    others = {name for spec in cluster.fleet.clusters.values() for name in spec.tenants} - {tenant}
    for reader in set(volume.shared_with) - others:
        yield "shared_with", f"'{reader}' is no other tenant", suggest(reader, sorted(others))


def _datasets(cluster: ClusterPlan) -> Iterator[SpecError]:
    cached = cached_pools(cluster)
    for name, dataset in cluster.spec.workload.datasets.items():
        at = ("workload", "datasets", name)
        for pool in set(dataset.pools) - set(cached):
            message = f"'{pool}' is no pool of workers with a cache"
            yield SpecError(message, suggest(pool, cached), (*at, "pools"))
        if not dataset.warm:
            continue
        folders = quotas(users_of(cluster, dataset.storage), dataset.storage)
        volumes = ["/".join(quota.folder.split("/")[1:3]) for quota in folders]
        if dataset.storage not in juicefs_stores(cluster):
            message = f"'{dataset.storage}' is no JuiceFS with 'objects', so it has no cache"
            yield SpecError(message, "remove it", (*at, "warm"))
        elif (volume := "/".join(dataset.warm.split("/")[:2])) not in volumes:
            message = f"'{dataset.storage}' has no volume {volume}"
            yield SpecError(message, suggest(volume, dict.fromkeys(volumes)), (*at, "warm"))
        elif not cached:
            yield SpecError("no worker has a cache", "give a pool a 'cache'", (*at, "warm"))
