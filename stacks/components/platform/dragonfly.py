"""Dragonfly, with which nodes fetch an image's layers from each other."""

import pulumi

from rackwright.plan.components import service_placement
from rackwright.workloads.quantities import canonical

from ..credentials import Credentials
from ..objects import EVERYWHERE, UNPRIVILEGED, After, Declarer, Manifest, manifest, mount

_CONSOLE_PORT, _MANAGER_PORT = 8080, 65003


def declare_dragonfly(declarer: Declarer, credentials: Credentials) -> None:
    if not declarer.installs("dragonfly"):
        return
    namespace = declarer.namespace("dragonfly")
    manager = {"matchLabels": {"app": "dragonfly", "component": "manager"}}
    ingress = [{"ports": [{"port": _MANAGER_PORT}]}, {"from": [{"podSelector": {}}]}]
    spec = {"podSelector": manager, "policyTypes": ["Ingress"], "ingress": ingress}
    closed = declarer.add(
        manifest("networking.k8s.io/v1", "NetworkPolicy", "console", namespace, spec=spec)
    )
    values = _values(declarer, credentials)
    release = declarer.release("dragonfly", values, closed, declarer.releases.get("monitoring"))
    _replace_console_password(declarer, credentials, namespace, release)


def _values(declarer: Declarer, credentials: Credentials) -> Manifest:
    platform, place = declarer.plan.spec.platform, service_placement(declarer.plan)
    common = {
        "initContainer": {"image": declarer.tool_values("busybox")},
        "metrics": {"serviceMonitor": {"enable": declarer.has("monitoring")}},
    }
    kept, size = bool(platform.storage_class), canonical(platform.images.cache_size)
    jwt = {"jwt": {"key": credentials.password("dragonfly-jwt")}}
    # On the host's network, the proxy would otherwise fetch any URL for anyone.
    local = {"proxy": {"server": {"ip": "127.0.0.1"}}}
    return {
        "global": {"storageClass": platform.storage_class or ""},
        "manager": common | place | {"replicas": 1, "config": {"auth": jwt}},
        "scheduler": common | place,
        "seedClient": common | place | {"persistence": {"enable": kept, "size": size}},
        "client": common | {"tolerations": EVERYWHERE, "config": local},
        "mysql": {
            "auth": {
                "rootPassword": credentials.password("dragonfly-mysql-root"),
                "password": credentials.password("dragonfly-mysql"),
            },
            "primary": place | {"persistence": {"enabled": kept}},
        },
        "redis": {
            "auth": {"password": credentials.password("dragonfly-redis")},
            "architecture": "standalone",
            "master": place | {"persistence": {"enabled": False}},
        },
    }


def _replace_console_password(
    declarer: Declarer, credentials: Credentials, namespace: str, release: After
) -> None:
    """The manager gives `root` a published password whenever it meets an empty database, and has
    no setting for another. So the request that changes it is repeated for good."""
    password = credentials.password("dragonfly-console", length=20)
    request = pulumi.Output.json_dumps({"old_password": "dragonfly", "new_password": password})
    secret = declarer.secret("console", namespace, {"password": password, "request": request})
    url = f"http://dragonfly-manager:{_CONSOLE_PORT}/api/v1/users/1/reset_password"
    post = f"wget -qO- --header Content-Type:application/json --post-file /console/request {url}"
    container = {
        "name": "reset",
        "image": declarer.tool("busybox"),
        "command": ["sh", "-c", f"while :; do {post} 2>/dev/null && echo replaced; sleep 30; done"],
        "securityContext": UNPRIVILEGED,
        "volumeMounts": [mount("console", "/console")],
    }
    pod = {
        "containers": [container],
        "volumes": [{"name": "console", "secret": {"secretName": "console"}}],
        "terminationGracePeriodSeconds": 1,
    }
    declarer.pods(None, "Deployment", "console-password", pod, secret, release, namespace=namespace)
