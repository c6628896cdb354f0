"""Pull-through caches, one for each origin at each level, and images pulled ahead of need."""

import json

from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import LABEL, vip
from rackwright.plan.platform.images import (
    NODE_HOST,
    REGISTRY_PORT,
    Cache,
    cluster_caches,
    gateway_caches,
)
from rackwright.render.workloads.quantities import canonical

from ..certificates import TlsSecret, service_names, tls_secret
from ..objects import UNPRIVILEGED, After, Declarer, Manifest, app, manifest, mount
from .addresses import at_vip

DATA = "/var/lib/registry"
_TLS = "/etc/tls"
# A cache ends if its upstream is not there yet. Left to the kubelet, it would wait up to five
# minutes between tries.
_SERVE = """trap exit TERM
while :; do registry serve /etc/rackwright/config.yml & wait; sleep 5; done"""


def registry_container(
    declarer: Declarer, name: str, namespace: str, listen: str, **settings: object
) -> tuple[Manifest, Manifest, After]:
    """The container, the volume of its configuration, and that ConfigMap."""
    # No cache of descriptors: with one, an expired layer can be served empty.
    storage = {"filesystem": {"rootdirectory": DATA}, "delete": {"enabled": True}}
    config: Manifest = {"version": "0.1", "log": {"level": "warn"}, "storage": storage}
    config["http"] = {"addr": listen, "relativeurls": True}
    data = {"config.yml": json.dumps(merged(config, settings))}
    container = {
        "name": "registry",
        "image": declarer.tool("registry"),
        "command": ["sh", "-c", _SERVE],
        "env": [{"name": "OTEL_TRACES_EXPORTER", "value": "none"}],
        "securityContext": UNPRIVILEGED,
        "volumeMounts": [mount("config", "/etc/rackwright"), mount("data", DATA)],
    }
    made = declarer.add(manifest("v1", "ConfigMap", name, namespace, data=data))
    return container, {"name": "config", "configMap": {"name": name}}, made


def _cache(declarer: Declarer, component: str, cache: Cache, tls: TlsSecret) -> None:
    platform, namespace = declarer.plan.spec.platform, declarer.namespace(component)
    proxy = {"remoteurl": cache.upstream, "ttl": "168h", "cachewritetimeout": "1h"}
    http = {"tls": {"certificate": f"{_TLS}/tls.crt", "key": f"{_TLS}/tls.key"}}
    container, config, made = registry_container(
        declarer, cache.name, namespace, f":{REGISTRY_PORT}", proxy=proxy, http=http
    )
    container["volumeMounts"].append(mount("tls", _TLS))
    # Go adds this file to the authorities in /etc/ssl/certs.
    container["env"].append({"name": "SSL_CERT_FILE", "value": f"{_TLS}/ca.crt"})
    container["ports"] = [{"name": f"origin-{cache.port}", "containerPort": REGISTRY_PORT}]
    # While it is not ready its port is refused, and a node goes on to the next source at once.
    container["readinessProbe"] = {
        "httpGet": {"path": "/", "port": REGISTRY_PORT, "scheme": "HTTPS"},
        "periodSeconds": 3,
    }
    size = canonical(platform.images.cache_size)
    data: Manifest = {"emptyDir": {"sizeLimit": size}}  # when it is full, the pod starts afresh
    if platform.storage_class:
        claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": platform.storage_class}
        template = {"spec": claim | {"resources": {"requests": {"storage": size}}}}
        data = {"ephemeral": {"volumeClaimTemplate": template}}
    pod = {"containers": [container], "volumes": [config, tls.volume(), {"name": "data", **data}]}
    declarer.pods(
        component,
        "Deployment",
        cache.name,
        pod,
        made,
        tls.made,
        reads=[cache.upstream, tls.revision],
        labels={f"{LABEL}role": component},
    )


def declare_cluster_caches(declarer: Declarer) -> None:
    if not (declarer.installs("image-cache") and (caches := cluster_caches(declarer.plan))):
        return
    namespace = declarer.namespace("image-cache")
    for cache in caches:
        names = [*service_names(cache.name, namespace), NODE_HOST]
        tls = tls_secret(declarer, cache.name, namespace, names)
        _cache(declarer, "image-cache", cache, tls)
        ports = [{"port": REGISTRY_PORT, "nodePort": cache.port}]
        spec = {"type": "NodePort", "selector": app(cache.name), "ports": ports}
        declarer.add(manifest("v1", "Service", cache.name, namespace, spec=spec))


def declare_gateway_caches(declarer: Declarer) -> None:
    name = "image-gateway"
    if not (declarer.installs(name) and (caches := gateway_caches(declarer.plan))):
        return
    namespace = declarer.namespace(name)
    tls = tls_secret(declarer, name, namespace, [str(vip(declarer.plan, name))])
    for cache in caches:
        _cache(declarer, name, cache, tls)
    # A port that is given by name leads only to the pods that have it.
    ports = [{"name": (n := f"origin-{c.port}"), "port": c.port, "targetPort": n} for c in caches]
    spec = {"selector": {f"{LABEL}role": name}, "ports": ports}
    declarer.add(at_vip(declarer, manifest("v1", "Service", name, namespace, spec=spec), name))


def declare_preheat(declarer: Declarer) -> None:
    """Each image sleeps on every GPU node, which also keeps the kubelet from collecting it."""
    if not declarer.installs("preheat"):
        return
    declarer.namespace("preheat")
    small = {
        "resources": {"requests": {"cpu": "1m", "memory": "4M"}},
        "securityContext": UNPRIVILEGED,
        "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "volumeMounts": [mount("tools", "/rackwright-tools")],
    }
    copy = ["cp", "/bin/busybox", "/rackwright-tools"]
    sleep = ["/rackwright-tools/busybox", "sleep", "2147483647"]
    images = enumerate(declarer.plan.spec.platform.images.preheat)
    pod = {
        "initContainers": [
            small | {"name": "tools", "image": declarer.tool("busybox"), "command": copy}
        ],
        "containers": [
            small | {"name": f"image-{n}", "image": i, "command": sleep} for n, i in images
        ],
        "volumes": [{"name": "tools", "emptyDir": {}}],
        "terminationGracePeriodSeconds": 1,
    }
    if not declarer.plan.spec.adopt:
        gpus = {"matchExpressions": [{"key": f"{LABEL}accelerator", "operator": "Exists"}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [gpus]}}
        pod["affinity"] = {"nodeAffinity": required}
    declarer.pods("preheat", "DaemonSet", "preheat", pod)
