"""Pull-through caches, one for each origin at each level, and images pulled ahead of need."""

import json

from rackwright.plan.components import LABEL
from rackwright.plan.images import REGISTRY_PORT, Cache, cluster_caches, gateway_caches
from rackwright.workloads.quantities import canonical

from ..objects import UNPRIVILEGED, After, Declarer, Manifest, app, manifest, mount
from .addresses import at_vip

DATA = "/var/lib/registry"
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
    config |= {"http": {"addr": listen, "relativeurls": True}, **settings}
    data = {"config.yml": json.dumps(config)}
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


def _cache(declarer: Declarer, component: str, cache: Cache) -> None:
    platform, namespace = declarer.plan.spec.platform, declarer.namespace(component)
    proxy = {"remoteurl": cache.upstream, "ttl": "168h", "cachewritetimeout": "1h"}
    container, config, made = registry_container(
        declarer, cache.name, namespace, f":{REGISTRY_PORT}", proxy=proxy
    )
    container["ports"] = [{"name": f"origin-{cache.port}", "containerPort": REGISTRY_PORT}]
    # While it is not ready its port is refused, and a node goes on to the next source at once.
    container["readinessProbe"] = {
        "httpGet": {"path": "/", "port": REGISTRY_PORT},
        "periodSeconds": 3,
    }
    size = canonical(platform.images.cache_size)
    data: Manifest = {"emptyDir": {"sizeLimit": size}}  # when it is full, the pod starts afresh
    if platform.storage_class:
        claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": platform.storage_class}
        template = {"spec": claim | {"resources": {"requests": {"storage": size}}}}
        data = {"ephemeral": {"volumeClaimTemplate": template}}
    pod = {"containers": [container], "volumes": [config, {"name": "data", **data}]}
    declarer.pods(
        component,
        "Deployment",
        cache.name,
        pod,
        made,
        reads=cache.upstream,
        labels={f"{LABEL}role": component},
    )


def declare_cluster_caches(declarer: Declarer) -> None:
    for cache in cluster_caches(declarer.plan) if declarer.installs("image-cache") else ():
        _cache(declarer, "image-cache", cache)
        ports = [{"port": REGISTRY_PORT, "nodePort": cache.port}]
        spec = {"type": "NodePort", "selector": app(cache.name), "ports": ports}
        declarer.add(
            manifest("v1", "Service", cache.name, declarer.namespace("image-cache"), spec=spec)
        )


def declare_gateway_caches(declarer: Declarer) -> None:
    caches = gateway_caches(declarer.plan) if declarer.installs("image-gateway") else ()
    for cache in caches:
        _cache(declarer, "image-gateway", cache)
    # A port that is given by name leads only to the pods that have it.
    ports = [{"name": (n := f"origin-{c.port}"), "port": c.port, "targetPort": n} for c in caches]
    if ports:
        spec = {"selector": {f"{LABEL}role": "image-gateway"}, "ports": ports}
        service = manifest(
            "v1", "Service", "image-gateway", declarer.namespace("image-gateway"), spec=spec
        )
        declarer.add(at_vip(declarer, service, "image-gateway"))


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
