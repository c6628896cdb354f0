"""Where a JuiceFS file system's parts are, and what a node keeps of it."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from rackwright.agent.state.storage import DatabaseAuthority, LineEnd
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform.components import CENTRAL_NAMESPACE, SYSTEM_NAMESPACE, vip
from rackwright.plan.storage.metadata import POSTGRES, REDIS, Stage, stage
from rackwright.plan.storage.stores import juicefs_stores
from rackwright.spec.file_systems import Bucket, JuiceFs
from rackwright.spec.storage import CENTRAL, CentralAccess, LineEnds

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
    """A JuiceFS file system, as one cluster sees it."""

    storage: str
    name: str
    settings: JuiceFs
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
        """Map each of the client's secret variables to the operator's that it is set from."""
        encryption = self.settings.encryption
        return {
            "MINIO_ACCESS_KEY": self.objects.access_key_env,
            "MINIO_SECRET_KEY": self.objects.secret_key_env,
            "META_PASSWORD": self.settings.password_env,
        } | ({"JFS_RSA_PASSPHRASE": encryption.passphrase_env} if encryption else {})

    @property
    def database_authority(self) -> DatabaseAuthority | None:
        """The authority to trust, or None if the client needs none or the system's will do."""
        if self.database in ("migrating", "postgres"):
            return DatabaseAuthority(None)
        return DatabaseAuthority(self.settings.metadata_ca) if self.settings.metadata_ca else None

    @property
    def variables(self) -> dict[str, str]:
        return {"MINIO_REGION": self.objects.region, "AWS_EC2_METADATA_DISABLED": "true"}


def file_systems(cluster: ClusterPlan) -> dict[str, FileSystem]:
    """Return each JuiceFS file system that the cluster can use, by its store's name."""
    return {name: file_system(cluster, name) for name in juicefs_stores(cluster)}


def file_system(cluster: ClusterPlan, storage: str) -> FileSystem:
    """Return the JuiceFS store of this name. The central store's host needs no lines to it."""
    central = cluster.fleet.central if storage == CENTRAL else None
    settings: JuiceFs = central.store if central else juicefs_stores(cluster)[storage]
    assert settings.objects
    access = (central and cluster.spec.central) or CentralAccess.model_construct(lines=())
    home = central.cluster if central else cluster.name
    database: Stage | Literal["site"] = "site"
    metadata = settings.metadata or ""
    if not (settings.metadata or settings.is_enterprise):
        database = stage(cluster)
        metadata = _our_database(cluster.sibling(home), database, access.addresses)
    return FileSystem(
        storage=storage,
        name=settings.name or (CENTRAL if central else f"{cluster.name}-{storage}"),
        settings=settings,
        objects=settings.objects,
        metadata=metadata,
        database=database,
        read_ahead=access.read_ahead,
        lines=tuple(_line(ends, settings.objects.url, metadata) for ends in access.addresses),
        home=home,
        namespace=CENTRAL_NAMESPACE if central else SYSTEM_NAMESPACE,
    )


def _our_database(host: ClusterPlan, database: Stage, lines: tuple[LineEnds, ...]) -> str:
    """Return the URL of the metadata database that Rackwright runs in the host cluster."""
    service, url = (REDIS, redis_url) if database == "redis" else (POSTGRES, postgres_url)
    return url(METADATA_HOST if any(ends.metadata for ends in lines) else str(vip(host, service)))


def _line(ends: LineEnds, objects: str, metadata: str) -> tuple[LineEnd, ...]:
    pairs = ((objects, ends.objects), (metadata, ends.metadata))
    return tuple(_end(url, address) for url, address in pairs if address)


def redis_url(host: str) -> str:
    """Return the metadata URL of Rackwright's Redis at this host, without a password."""
    return f"redis://{host}:{REDIS_PORT}/1"


def postgres_url(host: str, database: str = "juicefs") -> str:
    """Return the metadata URL of Rackwright's PostgreSQL at this host, without a password."""
    options = f"{_POSTGRES_OPTIONS}&host={host},{_RETRY_HOST}"
    return f"postgres://juicefs@{host}:{POSTGRES_PORT}/{database}?{options}"


def _end(url: str, address: str) -> LineEnd:
    parts = urlsplit(url)
    return LineEnd(str(parts.hostname), address, parts.port or _PORTS.get(parts.scheme, REDIS_PORT))


def cache_bytes(cluster: ClusterPlan, pool: str) -> int | None:
    """Return what each file system may cache on one node, or None if the disks' size is unknown."""
    cache, fitted = cluster.spec.pools[pool].cache, cluster.server(pool).disks
    if cache is None:
        return 0
    size = cache.size or (fitted and fitted.size)
    count = cache.count or (fitted and fitted.count)
    sharing = len(juicefs_stores(cluster))
    return int(size * count * CACHE_SHARE / max(sharing, 1)) if size and count else None


def cache_folders(cluster: ClusterPlan, pool: str) -> list[str]:
    """Return a node's cache folders, for a driver, which cannot count the node's disks."""
    cache, fitted = cluster.spec.pools[pool].cache, cluster.server(pool).disks
    assert cache
    count = 1 if cache.raid else cache.count or (fitted.count if fitted else 1)
    return [f"{cache.mount}/{index}/juicefs" for index in range(count)]
