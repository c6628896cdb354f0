"""What a worker needs in order to use its cluster's stores."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rackwright.agent.state.storage import (
    BindMount,
    JuiceMount,
    KernelMount,
    LoginFolder,
    PrivateFolder,
    RemoteDisk,
    StorageClients,
)
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.cache_group import group_clients, own_bytes
from rackwright.plan.storage.file_systems import FileSystem, file_systems
from rackwright.plan.storage.stores import access_mode, mount_point, stores
from rackwright.plan.storage.volumes import VOLUMES, claims, quotas
from rackwright.spec.file_systems import JuiceFs
from rackwright.spec.storage import Mount


def storage_clients(cluster: ClusterPlan, pool: str) -> StorageClients | None:
    """Return what the nodes of a pool need for the cluster's stores, or None if that is nothing."""
    needs = [store.node_client(pool) for store in cluster.spec.storage.values()]
    clients = StorageClients(
        purposes=_unique(*(need.purposes for need in needs)),
        modules=_unique(*(need.modules for need in needs)),
    )
    if cluster.spec.pools[pool].role == "worker":
        clients = _with_juicefs(cluster, pool, _for_worker(cluster, clients))
    return None if clients == StorageClients() else clients


def _for_worker(cluster: ClusterPlan, every_node: StorageClients) -> StorageClients:
    needs = {name: store.worker_client() for name, store in cluster.spec.storage.items()}
    disks = tuple(
        RemoteDisk(f"{claim.tenant}/{claim.name}", claim.disk)
        for claim in claims(cluster)
        if claim.access_mode == "device"
    )
    mkfs = ("xfs",) if disks else ()  # the kubelet formats them with the node's own
    return StorageClients(
        purposes=_unique(every_node.purposes, mkfs, *(need.purposes for need in needs.values())),
        packages=_unique(*(need.packages for need in needs.values())),
        modules=_unique(every_node.modules, *(need.modules for need in needs.values())),
        mounts=tuple(
            _mount(cluster, name, need.mount) for name, need in needs.items() if need.mount
        ),
        targets=tuple(target for need in needs.values() for target in need.targets),
        private=tuple(_private_folders(cluster)),
        login_folders=tuple(folder for folder in _login_folders(cluster) if folder.binds),
        disks=disks,
    )


def _with_juicefs(cluster: ClusterPlan, pool: str, clients: StorageClients) -> StorageClients:
    software, mounted = cluster.spec.software, _file_systems(cluster, pool)
    archive = {"url": software.source(software.juicefs.archive), "sha256": software.juicefs.sha256}
    return replace(
        clients,
        file_systems=mounted,
        client=archive if mounted else None,
        database_authorities={
            name: file_system.database_authority
            for name, file_system in file_systems(cluster).items()
            if file_system.database_authority and mount_point(cluster, name)
        },
        cache_groups=group_clients(cluster, pool),
    )


def _unique(*lists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names))


def _private_folders(cluster: ClusterPlan) -> Iterator[PrivateFolder]:
    """Yield the folders that only root may enter.

    Pods never pass through them, since the kubelet, as root, mounts a volume's own folder.
    """
    used = {claim.storage for claim in claims(cluster)}
    for name, store in stores(cluster).items():
        if not (top := mount_point(cluster, name)):
            continue
        if isinstance(store, JuiceFs):  # all of it, since its trash has every tenant's files
            yield PrivateFolder(top, top)
        elif name in used and access_mode(cluster, store) != "class":
            yield PrivateFolder(top, f"{top}/{VOLUMES}")
        elif name in used and store.driver_folder:
            yield PrivateFolder(top, f"{top}/{store.driver_folder}")


def _login_folders(cluster: ClusterPlan) -> Iterator[LoginFolder]:
    mounted = [
        (claim, top)
        for claim in claims(cluster)
        if claim.access_mode in ("host", "static") and (top := mount_point(cluster, claim.storage))
    ]
    for name, tenant in cluster.spec.tenants.items():
        if not tenant.accounts:
            continue
        common, personal = [], defaultdict[str, list[BindMount]](list)
        for claim, top in (pair for pair in mounted if pair[0].tenant == name):
            whole = BindMount(claim.name, top, claim.folder, claim.read_only)
            common += [] if claim.logins else [whole]
            common += [
                replace(whole, name=f"{claim.name}.{folder}", folder=f"{claim.folder}/{folder}")
                for folder in claim.volume.common
            ]
            for user in claim.logins:
                personal[user].append(replace(whole, folder=f"{claim.folder}/users/{user}"))
        yield LoginFolder(name, tenant.accounts, tuple(common))
        for user, binds in personal.items():
            yield LoginFolder(f"{name}.{user}", (user,), tuple(binds))


def _mount(cluster: ClusterPlan, name: str, mount: Mount) -> KernelMount:
    has_folders = access_mode(cluster, cluster.spec.storage[name]) in ("host", "static")
    return KernelMount(
        name=name,
        path=str(mount_point(cluster, name)),
        type=mount.type,
        source=mount.source,
        options=mount.options,
        folders=tuple(quota.folder for quota in quotas([cluster], name)) if has_folders else (),
    )


def _variables(file_system: FileSystem) -> dict[str, str]:
    trusted = f"/etc/rackwright/storage/{file_system.storage}.authority/database.pem"
    return file_system.variables | (
        {"PGSSLROOTCERT": trusted} if file_system.database_authority else {}
    )


def _file_systems(cluster: ClusterPlan, pool: str) -> tuple[JuiceMount, ...]:
    cache = cluster.spec.pools[pool].cache
    return tuple(
        JuiceMount(
            name=name,
            path=path,
            metadata=file_system.metadata,
            variables=_variables(file_system),
            secret_variables=file_system.secret_variables,
            authority=file_system.objects.ca,
            read_ahead=file_system.read_ahead,
            cache_mount=cache.mount if cache else None,
            cache_size=own_bytes(cluster, name, pool),
            lines=file_system.lines,
        )
        for name, file_system in file_systems(cluster).items()
        if (path := mount_point(cluster, name))
    )
