"""Where a JuiceFS file system's parts are, and what a node keeps of it."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from rackwright.agent.state.storage import DatabaseAuthority, LineEnd
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform.components import CENTRAL_NAMESPACE, SYSTEM_NAMESPACE, vip
from rackwright.plan.storage.metadata import POSTGRES, REDIS, Stage, stage
from rackwright.plan.storage.stores import AnyStore, stores
from rackwright.spec.file_systems import Bucket
from rackwright.spec.storage import CENTRAL, CentralAccess

REDIS_PORT, POSTGRES_PORT = 6379, 5432
CACHE_SHARE = 0.8
METADATA_HOST = "metadata.central.rackwright.internal"
"""In no DNS. It stands for our database where each line has an address of its own for it."""
_PORTS = {"http": 80, "https": 443, "postgres": POSTGRES_PORT}
_POSTGRES_OPTIONS = (
    "sslmode=verify-full&connect_timeout=5"
    # The address goes to a new primary just before it is promoted.
    "&target_session_attrs=primary"
    # By default, a client would keep two idle connections for each of its node's cores.
    "&max_idle_conns=16&max_idle_time=60"
)
_RETRY_HOST = "/dev/null/bad+connection"
"""JuiceFS gives a program EIO when it cannot connect, unless the error says "bad connection": then
it tries again, for 40 s or more. Its driver's error names each host that it has tried, so the
second host is a socket with those words in its path, which can never exist."""


@dataclass(frozen=True)
class FileSystem:
    """As one cluster sees it."""

    storage: str
    name: str
    settings: AnyStore
    objects: Bucket
    metadata: str
    database: Stage | Literal["site"]
    read_ahead: int
    lines: tuple[tuple[LineEnd, ...], ...]
    home: str
    """The cluster that formats and protects it."""
    namespace: str

    @property
    def secret_variables(self) -> dict[str, str]:
        """The client's own variables, each with the operator's variable that it is set from."""
        encryption = self.settings.encryption
        return {
            "MINIO_ACCESS_KEY": self.objects.access_key_env,
            "MINIO_SECRET_KEY": self.objects.secret_key_env,
            "META_PASSWORD": self.settings.password_env,
        } | ({"JFS_RSA_PASSPHRASE": encryption.passphrase_env} if encryption else {})

    @property
    def database_authority(self) -> DatabaseAuthority | None:
        """None where the client needs none, or the system's will do."""
        if self.database in ("migrating", "postgres"):
            return DatabaseAuthority(None)
        return DatabaseAuthority(self.settings.metadata_ca) if self.settings.metadata_ca else None

    @property
    def variables(self) -> dict[str, str]:
        return {"MINIO_REGION": self.objects.region, "AWS_EC2_METADATA_DISABLED": "true"}


def file_systems(cluster: ClusterPlan) -> dict[str, FileSystem]:
    return {n: file_system(cluster, n) for n, store in stores(cluster).items() if store.objects}


def file_system(cluster: ClusterPlan, storage: str) -> FileSystem:
    central = cluster.fleet.central if storage == CENTRAL else None
    settings: AnyStore = central.store if central else cluster.spec.storage[storage]
    access = cluster.spec.central if central else None
    home, addresses = (
        central.cluster if central else cluster.name,
        access.addresses if access else (),
    )
    assert settings.objects
    by_line = any(ends.metadata for ends in addresses)
    theirs = settings.metadata or settings.is_enterprise
    database: Stage | Literal["site"] = "site" if theirs else stage(cluster)
    service, url = (REDIS, redis_url) if database == "redis" else (POSTGRES, postgres_url)
    ours = METADATA_HOST if by_line else str(vip(cluster.sibling(home), service))
    metadata = (settings.metadata or "") if theirs else url(ours)
    urls = (settings.objects.url, metadata)
    return FileSystem(
        storage=storage,
        name=settings.name or (CENTRAL if central else f"{cluster.name}-{storage}"),
        settings=settings,
        objects=settings.objects,
        metadata=metadata,
        database=database,
        read_ahead=(access or CentralAccess.model_construct(lines=())).read_ahead,
        lines=tuple(
            tuple(
                _end(url, at) for url, at in zip(urls, (e.objects, e.metadata), strict=True) if at
            )
            for e in addresses
        ),
        home=home,
        namespace=CENTRAL_NAMESPACE if central else SYSTEM_NAMESPACE,
    )


def redis_url(host: str) -> str:
    return f"redis://{host}:{REDIS_PORT}/1"


def postgres_url(host: str, database: str = "juicefs") -> str:
    options = f"{_POSTGRES_OPTIONS}&host={host},{_RETRY_HOST}"
    return f"postgres://juicefs@{host}:{POSTGRES_PORT}/{database}?{options}"


def _end(url: str, address: str) -> LineEnd:
    parts = urlsplit(url)
    return LineEnd(str(parts.hostname), address, parts.port or _PORTS.get(parts.scheme, REDIS_PORT))


def cache_bytes(cluster: ClusterPlan, pool: str) -> int | None:
    """What each file system may keep on one node. None where the disks' size is not known."""
    cache, fitted = cluster.spec.pools[pool].cache, cluster.server(pool).disks
    if cache is None:
        return 0
    size = cache.size or (fitted and fitted.size)
    count = cache.count or (fitted and fitted.count)
    sharing = sum(bool(store.objects) for store in stores(cluster).values())
    return int(size * count * CACHE_SHARE / max(sharing, 1)) if size and count else None


def cache_folders(cluster: ClusterPlan, pool: str) -> list[str]:
    """For a driver, which cannot look at the node to see how many disks it has."""
    cache, fitted = cluster.spec.pools[pool].cache, cluster.server(pool).disks
    assert cache
    count = 1 if cache.raid else cache.count or (fitted.count if fitted else 1)
    return [f"{cache.mount}/{index}/juicefs" for index in range(count)]
