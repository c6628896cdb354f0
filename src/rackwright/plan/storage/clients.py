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
    Target,
)
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.cache_group import group_clients, own_bytes
from rackwright.plan.storage.file_systems import FileSystem, file_systems
from rackwright.plan.storage.stores import access_mode, mount_point, stores, type_of
from rackwright.plan.storage.volumes import VOLUMES, claims, quotas
from rackwright.spec.storage import StoragePool

_TYPES = {"nfs": "nfs", "vast": "nfs", "lustre": "lustre", "weka": "wekafs", "gpfs": "gpfs"}
_OPTIONS = {
    "nfs": ("hard", "nconnect=8"),
    "vast": ("vers=3", "hard", "nconnect=8"),
    "lustre": ("flock",),
}
_PURPOSES = {"nfs": "nfs", "vast": "nfs", "nvme-of": "nvme"}
_CEPH_MODULES = {"file": "ceph", "block": "rbd"}
DRIVER_FOLDERS = {"weka": "csi-volumes", "vast": "claims"}
"""The folder, at the top of the file system, in which each vendor's driver makes volumes."""


def mount_options(store: StoragePool) -> tuple[str, ...]:
    return _OPTIONS.get(store.type, ()) if store.options is None else store.options


def storage_clients(cluster: ClusterPlan, pool: str) -> StorageClients | None:
    spec, juicefs = cluster.spec, cluster.spec.software.juicefs
    own = [s for s in spec.storage.values() if s.address or s.disks or s.targets]
    # Any node may be given a pod with a Ceph volume, such as the platform's own.
    modules = [_CEPH_MODULES[k] for s in own if s.disks for k in s.serves if k in _CEPH_MODULES]
    purposes = ["lvm" for s in own if s.disks and s.pool == pool]
    if spec.pools[pool].role != "worker":
        found = StorageClients(_unique(purposes), modules=_unique(modules))
    else:
        mounted = _file_systems(cluster, pool)
        archive = {"url": spec.software.source(juicefs.archive), "sha256": juicefs.sha256}
        disks = tuple(
            RemoteDisk(f"{claim.tenant}/{claim.name}", claim.disk)
            for claim in claims(cluster)
            if claim.way == "device"
        )
        purposes += ["xfs"] if disks else []  # the kubelet formats them with the node's mkfs
        found = StorageClients(
            purposes=_unique(purposes + [_PURPOSES[s.type] for s in own if s.type in _PURPOSES]),
            packages=_unique([name for store in own for name in store.client]),
            modules=_unique(modules + [f"nvme-{s.transport}" for s in own if s.targets]),
            mounts=tuple(_mount(cluster, n, s) for n, s in spec.storage.items() if s.address),
            file_systems=mounted,
            client=archive if mounted else None,
            targets=tuple(Target(s.transport, address) for s in own for address in s.targets),
            database_authorities={
                name: own.database_authority
                for name, own in file_systems(cluster).items()
                if own.database_authority and mount_point(cluster, name)
            },
            private=tuple(_private_folders(cluster)),
            login_folders=tuple(folder for folder in _login_folders(cluster) if folder.binds),
            disks=disks,
            cache_groups=group_clients(cluster, pool),
        )
    return None if found == StorageClients() else found


def _unique(words: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))


def _private_folders(cluster: ClusterPlan) -> Iterator[PrivateFolder]:
    """The kubelet, as root, mounts a volume's own folder, so pods never pass through these."""
    used = {claim.storage for claim in claims(cluster)}
    for name, store in stores(cluster).items():
        if not (top := mount_point(cluster, name)):
            continue
        if store.objects:  # all of it, since its trash has every tenant's files
            yield PrivateFolder(top, top)
        elif name in used and access_mode(cluster, store) != "class":
            yield PrivateFolder(top, f"{top}/{VOLUMES}")
        elif name in used and (kind := type_of(store)) in DRIVER_FOLDERS:
            yield PrivateFolder(top, f"{top}/{DRIVER_FOLDERS[kind]}")


def _login_folders(cluster: ClusterPlan) -> Iterator[LoginFolder]:
    mounted = [
        (claim, top)
        for claim in claims(cluster)
        if claim.way in ("host", "static") and (top := mount_point(cluster, claim.storage))
    ]
    for name, tenant in cluster.spec.tenants.items():
        if not tenant.accounts:
            continue
        common, personal = [], defaultdict[str, list[BindMount]](list)
        for claim, top in (pair for pair in mounted if pair[0].tenant == name):
            whole = BindMount(claim.name, top, claim.folder, claim.read_only)
            common += [] if claim.logins else [whole]
            common += [
                replace(whole, name=f"{claim.name}.{own}", folder=f"{claim.folder}/{own}")
                for own in claim.volume.common
            ]
            for user in claim.logins:
                personal[user].append(replace(whole, folder=f"{claim.folder}/users/{user}"))
        yield LoginFolder(name, tenant.accounts, tuple(common))
        for user, binds in personal.items():
            yield LoginFolder(f"{name}.{user}", (user,), tuple(binds))


def _mount(cluster: ClusterPlan, name: str, store: StoragePool) -> KernelMount:
    folders = quotas([cluster], name) if access_mode(cluster, store) in ("host", "static") else []
    return KernelMount(
        *(name, str(mount_point(cluster, name)), _TYPES[store.type], str(store.address)),
        options=mount_options(store),
        folders=tuple(quota.folder for quota in folders),
    )


def _variables(found: FileSystem) -> dict[str, str]:
    trusted = f"/etc/rackwright/storage/{found.storage}.authority/database.pem"
    return found.variables | ({"PGSSLROOTCERT": trusted} if found.database_authority else {})


def _file_systems(cluster: ClusterPlan, pool: str) -> tuple[JuiceMount, ...]:
    cache = cluster.spec.pools[pool].cache
    return tuple(
        JuiceMount(
            *(name, path, found.metadata, _variables(found), found.secret_variables),
            authority=found.objects.ca,
            read_ahead=found.read_ahead,
            cache_mount=cache.mount if cache else None,
            cache_size=own_bytes(cluster, name, pool),
            lines=found.lines,
        )
        for name, found in file_systems(cluster).items()
        if (path := mount_point(cluster, name))
    )
