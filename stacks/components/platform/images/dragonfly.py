"""Dragonfly, with which nodes fetch an image's layers from each other."""

import hashlib

import bcrypt

from rackwright.plan.platform.components import service_placement
from rackwright.plan.platform.images import peer_cache_bytes
from rackwright.render.jinja import fill
from rackwright.render.workloads.quantities import canonical

from ...credentials import Credentials
from ...objects import EVERYWHERE, Declarer, Manifest, fingerprint, manifest, mount
from ..declarer import PlatformDeclarer
from ..network.network_policy import from_monitoring

_MANAGER_PORT, _MYSQL_PORT = 65003, 3306
_METRICS_PORT = 8000
# The chart's own script puts the password on Redis's command line.
_START_REDIS = """exec redis-server - <<END
include /opt/bitnami/redis/mounted-etc/redis.conf
include /opt/bitnami/redis/mounted-etc/master.conf
port $REDIS_PORT
requirepass "$REDIS_PASSWORD"
END"""


def declare(declarer: PlatformDeclarer) -> None:
    """Declare Dragonfly's release, with a password and a network policy for its console."""
    if not declarer.installs("dragonfly"):
        return
    namespace = declarer.namespace("dragonfly")
    manager = {"matchLabels": {"app": "dragonfly", "component": "manager"}}
    ingress: list[Manifest] = [
        {"ports": [{"port": _MANAGER_PORT}]},
        {"from": [{"podSelector": {}}]},
    ]
    ingress += from_monitoring(declarer, _METRICS_PORT)
    spec = {"podSelector": manager, "policyTypes": ["Ingress"], "ingress": ingress}
    closed = declarer.add(
        manifest("networking.k8s.io/v1", "NetworkPolicy", "console", namespace, spec=spec)
    )
    password = declarer.credentials.password("dragonfly-console", length=20)
    login = {"password": password, "users.sql": password.apply(_console_user)}
    secret = declarer.secret("console", namespace, login)
    declarer.release("dragonfly", _values(declarer, declarer.credentials), closed, secret)


def _values(declarer: Declarer, credentials: Credentials) -> Manifest:
    platform, place = declarer.plan.spec.platform, service_placement(declarer.plan)
    common = {
        "initContainer": {"image": declarer.tool_values("busybox")},
        "metrics": {"serviceMonitor": {"enable": declarer.has("monitoring")}},
    }
    kept, size = bool(platform.storage_class), canonical(platform.images.cache_size)
    jwt = {"jwt": {"key": credentials.password("dragonfly-jwt")}}
    peer: Manifest = {
        "proxy": {"server": {"ip": "127.0.0.1"}},  # it would otherwise fetch any URL for anyone
        "download": {"protocol": "quic"},  # over TCP, peers have no TLS
    }
    seed_cache = platform.images.cache_size if kept else peer_cache_bytes(declarer.plan)
    seed, client = peer | _bounded(seed_cache), peer | _bounded(peer_cache_bytes(declarer.plan))
    # The chart's own probes put root's password on a command line.
    probe = {"tcpSocket": {"port": _MYSQL_PORT}}
    mysql = {
        "persistence": {"enabled": kept},
        "extraFlags": "--init-file=/console/users.sql",
        "extraVolumes": [{"name": "console", "secret": {"secretName": "console"}}],
        "extraVolumeMounts": [mount("console", "/console")],
        "customStartupProbe": probe | {"failureThreshold": 30},
        "customReadinessProbe": probe,
        "customLivenessProbe": probe,
    }
    # A restart can empty the database, and the manager makes its tables only as it starts.
    restart = {"podAnnotations": {"rackwright.io/reads": fingerprint(mysql)}}
    return {
        "global": {"storageClass": platform.storage_class or ""},
        "manager": common | place | restart | {"replicas": 1, "config": {"auth": jwt}},
        "scheduler": common | place,
        "seedClient": common
        | place
        | {"persistence": {"enable": kept, "size": size}, "config": seed},
        "client": common | {"tolerations": EVERYWHERE, "config": client},
        "mysql": {
            "auth": {
                "rootPassword": credentials.password("dragonfly-mysql-root"),
                "password": credentials.password("dragonfly-mysql"),
            },
            "primary": place | mysql,
        },
        "redis": {
            "auth": {"password": credentials.password("dragonfly-redis")},
            "architecture": "standalone",
            "master": place | {"persistence": {"enabled": False}, "args": ["-c", _START_REDIS]},
        },
    }


def _bounded(size: int) -> Manifest:
    """Return the settings that limit a peer's cache.

    Left to itself, a peer fills 90% of its disk, and the kubelet evicts pods at 85%.
    """
    return {"gc": {"policy": {"diskThreshold": f"{max(size >> 20, 1)}MiB"}}}


def _console_user(password: str) -> str:
    """Return the SQL that gives the console's `root` our password.

    A manager that finds no user makes `root`, with a published password, and has no setting for
    another. So MySQL runs these statements at each start, before it takes a connection.
    """
    # bcrypt's own salt is random, and would differ on each update. The last letter has two bits.
    salt = hashlib.sha256(f"salt/{password}".encode()).hexdigest()[:21] + "."
    hashed = bcrypt.hashpw(password.encode(), f"$2a$10${salt}".encode())
    return fill("dragonfly/users.sql.j2", hashed=hashed.decode())
