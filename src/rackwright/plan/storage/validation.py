"""Mistakes in a cluster's stores, volumes and datasets."""

from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlsplit

from netaddr import valid_ipv4

from rackwright.core.errors import Key, SpecError, suggest
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.stores import (
    GATEWAY_PORT,
    AnyStore,
    access_mode,
    gateways_on,
    hosts_store,
    stores,
    type_of,
)
from rackwright.plan.storage.volumes import claims, is_declared, quotas, tiers, users_of
from rackwright.plan.storage.warming import cached_pools
from rackwright.spec.file_systems import enterprise_only
from rackwright.spec.storage import CENTRAL, StoragePool, Volume

_LONGEST_NAME = 30
_TIERS = ("hot", "warm", "cold")
_STORE: Key = ("central", "store")


def storage_mistakes(cluster: ClusterPlan) -> Iterator[SpecError]:
    found = (*_pools(cluster), *_access(cluster), *_volumes(cluster), *_datasets(cluster))
    for mistake in found:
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
        at: Key = ("storage", name)
        for key in ("disks", "api", "objects"):
            if getattr(store, key) and not cluster.spec.has_kubernetes:
                fix = "give the cluster a control-plane pool"
                yield SpecError("this is declared through Kubernetes", fix, (*at, key))
        if store.targets and cluster.spec.adopt:
            fix = "use its owner's class, with 'storage_class'"
            yield SpecError("an adopted cluster's nodes are not ours", fix, (*at, "targets"))
        if store.disks:
            yield from _ceph(cluster, store, at)
            yield from _ceph_names(cluster, name, store, at)
            yield from _plain_clients(cluster, name, store, at)
        if store.retention:
            yield from _ageing(cluster, known, name)


def _ceph(cluster: ClusterPlan, store: StoragePool, at: Key) -> Iterator[SpecError]:
    pool = cluster.spec.pools[str(store.pool)]
    if pool.cache:
        fix = f"remove the cache of '{store.pool}'"
        yield SpecError("Ceph and the cache could take the same disks", fix, (*at, "pool"))
    if cluster.spec.adopt and not pool.selector:
        fix = f"give '{store.pool}' a 'selector'"
        yield SpecError("Ceph would take disks on every node", fix, (*at, "pool"))
    first = next(other for other in cluster.spec.storage.values() if other.disks)
    if set(store.disks) != set(first.disks):
        fix = "give each the same 'disks', and tell them apart by 'device_class'"
        yield SpecError("a cluster's Ceph pools are one Ceph", fix, (*at, "disks"))
    if store.key_type != first.key_type:
        fix = "give each the same 'key_type'"
        yield SpecError("a cluster's Ceph pools are one Ceph", fix, (*at, "key_type"))
    gateways = len(gateways_on(cluster, str(store.pool)))
    if "object" in store.serves and gateways > max(cluster.sizes[str(store.pool)], 1):
        message = f"each of the {gateways} pools that serve objects needs a node for its gateway"
        fix = f"add nodes to '{store.pool}', or serve objects from fewer pools"
        yield SpecError(message, fix, (*at, "serves"))


def _ceph_names(
    cluster: ClusterPlan, name: str, store: StoragePool, at: Key
) -> Iterator[SpecError]:
    if "file" in store.serves and name[0].isdigit():
        message = "Ceph's metadata servers take this name, and theirs cannot start with a digit"
        yield SpecError(message, "start it with a letter", at)
    for own in (f"{name}-{kind}" for kind in store.serves if kind != "file"):
        other = cluster.spec.storage.get(own)
        if other is None or other.storage_class or access_mode(cluster, other) == "design":
            continue
        if not other.disks or "file" in other.serves:
            yield SpecError(f"its class '{own}' is also that pool's", "rename one", at)


def _plain_clients(
    cluster: ClusterPlan, name: str, store: StoragePool, at: Key
) -> Iterator[SpecError]:
    """A file system whose bucket is on these gateways would be cut off by their TLS."""
    if store.plain_http or "object" not in store.serves:
        return
    nodes = (node for node in cluster.nodes if node.pool == store.pool)
    hosts = {f"rook-ceph-rgw-{name}", *(own for node in nodes for own in (node.name, node.ip))}
    users: list[AnyStore] = [*cluster.spec.storage.values()]
    users += [cluster.fleet.central.store] if cluster.fleet.central else []
    for bucket in (found for user in users for found in (user.objects, user.offsite) if found):
        url = urlsplit(bucket.url)
        host = url.hostname or ""
        is_plain = url.scheme == "http" and url.netloc.endswith(f":{GATEWAY_PORT}")
        if is_plain and hosts & {host, host.partition(".")[0]}:
            message = f"its gateways speak only TLS, and the spec has the bucket {bucket.url}"
            yield SpecError(message, "use https there, or add 'plain_http: true'", at)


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
    at = ("central", "addresses")
    if access.addresses and access_mode(cluster, store) == "static":
        fix = "remove them, and let the network choose the line"
        yield SpecError("the driver's mounts do not change lines", fix, at)
    for key, url in (
        ("objects", store.objects and store.objects.url),
        ("metadata", store.metadata),
    ):
        host = (urlsplit(url).hostname or "") if url else "name"
        if any(getattr(e, key) for e in access.addresses) and (valid_ipv4(host) or "," in host):
            fix = f"use one host name in the store's '{key}'"
            yield SpecError(f"a line cannot give {host} another address", fix, at)


def _cache_group(cluster: ClusterPlan, store: AnyStore) -> Iterator[SpecError]:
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
            for key, message, fix in _volume(cluster, known[volume.storage], tenant_name, volume):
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


def _volume(
    cluster: ClusterPlan, store: AnyStore, tenant: str, volume: Volume
) -> Iterator[tuple[str, str, str]]:
    kind, way = type_of(store), access_mode(cluster, store)
    juicefs = kind == "juicefs" and way != "class"
    possible = {
        "files": (juicefs, "only JuiceFS limits a volume's files"),
        "users": (
            juicefs or not any(own.size or own.files for own in volume.users.values()),
            "only JuiceFS limits a folder inside a volume",
        ),
        "s3": (
            juicefs and not store.is_enterprise,
            "the gateway is for JuiceFS's community edition",
        ),
        "shared_with": (way in ("host", "static", "design"), "its driver gives it to one claim"),
        "block": (kind == "ceph", "only Ceph has both folders and disks"),
        "namespace": (way == "device", "its pool has no NVMe-oF 'targets' of its own"),
    }
    for key, (can, why) in possible.items():
        if getattr(volume, key) and not can:
            yield key, why, "remove it, or move the volume"
    if volume.common and not volume.users:
        yield "common", "with no 'users', every member has the whole volume", "remove it"
    if "users" in volume.common:
        yield "common", "'users' holds the personal folders", "remove it from the list"
    if way == "device" and not volume.namespace:
        yield "storage", "it is not said which of the target's disks this is", "add 'namespace:'"
    wanted = "block" if volume.block else "file"
    if isinstance(store, StoragePool) and store.disks and wanted not in store.serves:
        yield "storage", f"this pool serves no {wanted} volumes", f"add {wanted} to its 'serves'"
    others = {name for spec in cluster.fleet.clusters.values() for name in spec.tenants} - {tenant}
    for reader in set(volume.shared_with) - others:
        yield "shared_with", f"'{reader}' is no other tenant", suggest(reader, sorted(others))


def _datasets(cluster: ClusterPlan) -> Iterator[SpecError]:
    known, cached = stores(cluster), cached_pools(cluster)
    for name, dataset in cluster.spec.workload.datasets.items():
        at = ("workload", "datasets", name)
        for pool in set(dataset.pools) - set(cached):
            message = f"'{pool}' is no pool of workers with a cache"
            yield SpecError(message, suggest(pool, cached), (*at, "pools"))
        if not dataset.warm:
            continue
        folders = quotas(users_of(cluster, dataset.storage), dataset.storage)
        volumes = ["/".join(quota.folder.split("/")[1:3]) for quota in folders]
        if not known[dataset.storage].objects:
            message = f"'{dataset.storage}' is no JuiceFS with 'objects', so it has no cache"
            yield SpecError(message, "remove it", (*at, "warm"))
        elif (volume := "/".join(dataset.warm.split("/")[:2])) not in volumes:
            message = f"'{dataset.storage}' has no volume {volume}"
            yield SpecError(message, suggest(volume, dict.fromkeys(volumes)), (*at, "warm"))
        elif not cached:
            yield SpecError("no worker has a cache", "give a pool a 'cache'", (*at, "warm"))
