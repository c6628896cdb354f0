"""The Redis that Rackwright 0.1 gave the central store. It runs until the store is migrated."""

import pulumi

from rackwright.plan.platform.components import CENTRAL_NAMESPACE
from rackwright.plan.storage.file_systems import REDIS_PORT
from rackwright.plan.storage.metadata import REDIS
from rackwright.render.workloads.quantities import canonical
from rackwright.spec.storage import Store

from ..data_volumes import lasting_data
from ..objects import UNPRIVILEGED, After, Declarer, app, from_environment, manifest, mount
from ..platform.network.metallb import at_vip


def declare_redis(declarer: Declarer, store: Store) -> list[After]:
    """Declare Redis with its volume and its VIP, and return what a client has to wait for."""
    password = "".join(f"\\x{byte:02x}" for byte in from_environment(store.password_env).encode())
    settings = {
        "requirepass": f'"{password}"',
        "dir": "/data",
        "appendonly": "yes",
        # A counter that fell back after a power cut would give one block's number to two files.
        "appendfsync": "always",
        "save": '""',
        "maxmemory": store.metadata_memory,
        "maxmemory-policy": "noeviction",
        "maxclients": 100_000,
    }
    config = {"redis.conf": "".join(f"{key} {value}\n" for key, value in settings.items())}
    secret = declarer.secret(REDIS, CENTRAL_NAMESPACE, config)
    data, place = lasting_data(declarer, REDIS, CENTRAL_NAMESPACE, 3 * store.metadata_memory)
    container = {
        "name": "redis",
        "image": declarer.tool("redis"),
        "command": ["redis-server", "/etc/rackwright/redis.conf"],
        "resources": {"requests": {"cpu": "100m", "memory": canonical(store.metadata_memory)}},
        "readinessProbe": {"tcpSocket": {"port": REDIS_PORT}, "periodSeconds": 3},
        "securityContext": UNPRIVILEGED,
        "volumeMounts": [mount("config", "/etc/rackwright"), mount("data", "/data")],
    }
    pod = place | {
        "priorityClassName": "system-cluster-critical",
        "containers": [container],
        "volumes": [{"name": "config", "secret": {"secretName": REDIS}}, data],
    }
    spec = {"selector": app(REDIS), "ports": [{"port": REDIS_PORT}]}
    service = manifest("v1", "Service", REDIS, CENTRAL_NAMESPACE, spec=spec)
    return [
        declarer.pods(
            None,
            "Deployment",
            REDIS,
            pod,
            secret,
            reads=pulumi.Output.secret(config),
            namespace=CENTRAL_NAMESPACE,
            strategy={"type": "Recreate"},
        ),
        declarer.add(at_vip(declarer, service, REDIS)),
    ]
