"""The registry of saved images, in which each tenant can reach only its own."""

import base64
import json

import pulumi

from rackwright.plan.components import service_pool
from rackwright.plan.images import REGISTRY_PORT, SAVED_HOST, SAVED_PORT
from rackwright.plan.queues import HOSTNAME
from rackwright.workloads.pods import REGISTRY_SECRET
from rackwright.workloads.quantities import canonical

from ..credentials import Credentials
from ..objects import Declarer, Manifest, app, host_path, manifest
from .image_caches import registry_container
from .nginx import Nginx

_INNER = "127.0.0.1:5001"
_FOLDER = "/var/lib/rackwright/saved-images"


def declare_registry(declarer: Declarer, credentials: Credentials) -> None:
    if not declarer.installs("registry"):
        return
    namespace = declarer.namespace("registry", keep=True)
    hosts, logins = (SAVED_HOST, f"registry.{namespace}.svc:{REGISTRY_PORT}"), {}
    for tenant in declarer.plan.spec.tenants:
        pair = pulumi.Output.concat(tenant, ":", credentials.password("registry", tenant))
        login = pair.apply(lambda text: base64.b64encode(text.encode()).decode())
        config = login.apply(lambda auth: json.dumps({"auths": {h: {"auth": auth} for h in hosts}}))
        declarer.secret(
            REGISTRY_SECRET, tenant, {".dockerconfigjson": config}, "kubernetes.io/dockerconfigjson"
        )
        logins[tenant] = pulumi.Output.concat("Basic ", login)
    nginx = Nginx(declarer, "registry", namespace, logins, REGISTRY_PORT, registry=_INNER)
    container, settings, made = registry_container(declarer, "registry", namespace, _INNER)
    data, place = _data(declarer, namespace)
    pod = place | {
        "containers": [container, nginx.container],
        "volumes": [settings, nginx.volume, data],
    }
    declarer.pods(
        *("registry", "Deployment", "registry", pod, made, nginx.secret),
        reads=nginx.config,
        strategy={"type": "Recreate"},
    )
    ports = [{"port": REGISTRY_PORT, "nodePort": SAVED_PORT}]
    spec = {"type": "NodePort", "selector": app("registry"), "ports": ports}
    declarer.add(manifest("v1", "Service", "registry", namespace, spec=spec))


def _data(declarer: Declarer, namespace: str) -> tuple[Manifest, Manifest]:
    """A claim, or with no StorageClass a folder on one node, to which the pod is then tied."""
    plan, platform = declarer.plan, declarer.plan.spec.platform
    if not platform.storage_class:
        node = next(node for node in plan.nodes if node.pool == service_pool(plan))
        return host_path("data", _FOLDER, "DirectoryOrCreate"), {
            "nodeSelector": {HOSTNAME: node.name}
        }
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": platform.storage_class,
        "resources": {"requests": {"storage": canonical(platform.images.saved_size)}},
    }
    wanted = manifest("v1", "PersistentVolumeClaim", "saved-images", namespace, spec=claim)
    declarer.add(wanted, keep=True, ignore_changes=["spec.storageClassName"])
    return {"name": "data", "persistentVolumeClaim": {"claimName": "saved-images"}}, {}
