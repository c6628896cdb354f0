"""The cluster's pull-through caches, one for each origin."""

import json

from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import LABEL
from rackwright.plan.platform.images import (
    NODE_HOST,
    REGISTRY_PORT,
    Cache,
    cluster_caches,
)
from rackwright.render.workloads.quantities import canonical

from ...certificates import TlsSecret, service_names, tls_secret
from ...objects import UNPRIVILEGED, After, Declarer, Manifest, app, manifest, mount

DATA = "/var/lib/registry"
_TLS = "/etc/tls"
# A cache ends if its upstream is not there yet. Left to the kubelet, it would wait up to five
# minutes between tries.
_SERVE = """trap exit TERM
while :; do registry serve /etc/rackwright/config.yml & wait; sleep 5; done"""


def registry_container(
    declarer: Declarer, name: str, namespace: str, listen: str, **settings: object
) -> tuple[Manifest, Manifest, After]:
    """Declare a registry's ConfigMap. Return the container, its volume and the ConfigMap."""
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
    config_map = declarer.add(manifest("v1", "ConfigMap", name, namespace, data=data))
    return container, {"name": "config", "configMap": {"name": name}}, config_map


def declare_cache(declarer: Declarer, component: str, cache: Cache, tls: TlsSecret) -> None:
    """Declare the Deployment of one origin's pull-through cache, in the component's namespace."""
    platform, namespace = declarer.plan.spec.platform, declarer.namespace(component)
    proxy = {"remoteurl": cache.upstream, "ttl": "168h", "cachewritetimeout": "1h"}
    http = {"tls": {"certificate": f"{_TLS}/tls.crt", "key": f"{_TLS}/tls.key"}}
    container, config, config_map = registry_container(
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
        config_map,
        tls.resource,
        reads=[cache.upstream, tls.revision],
        labels={f"{LABEL}role": component},
    )


def declare(declarer: Declarer) -> None:
    """Declare a cache for each origin, with its certificate and a Service at a node port."""
    if not (declarer.installs("image-cache") and (caches := cluster_caches(declarer.plan))):
        return
    namespace = declarer.namespace("image-cache")
    for cache in caches:
        names = [*service_names(cache.name, namespace), NODE_HOST]
        tls = tls_secret(declarer, cache.name, namespace, names)
        declare_cache(declarer, "image-cache", cache, tls)
        ports = [{"port": REGISTRY_PORT, "nodePort": cache.port}]
        spec = {"type": "NodePort", "selector": app(cache.name), "ports": ports}
        declarer.add(manifest("v1", "Service", cache.name, namespace, spec=spec))
