"""The registry of saved images, in which each tenant can reach only its own."""

import base64
import json

import pulumi

from rackwright.plan.platform.images import NODE_HOST, REGISTRY_PORT, SAVED_HOST, SAVED_PORT
from rackwright.render.workloads.pods import REGISTRY_SECRET

from ...certificates import service_names, tls_secret
from ...data_volumes import lasting_data
from ...objects import app, manifest
from ..declarer import PlatformDeclarer
from ..nginx import Nginx
from .image_cache import registry_container

_INNER = "127.0.0.1:5001"


def declare(declarer: PlatformDeclarer) -> None:
    """Declare the registry behind nginx, and give each tenant a Secret with its login."""
    if not declarer.installs("registry"):
        return
    namespace = declarer.namespace("registry", keep=True)
    hosts, logins = (SAVED_HOST, f"registry.{namespace}.svc:{REGISTRY_PORT}"), {}
    for tenant in declarer.plan.spec.tenants:
        pair = pulumi.Output.concat(tenant, ":", declarer.credentials.password("registry", tenant))
        login = pair.apply(lambda text: base64.b64encode(text.encode()).decode())
        config = login.apply(lambda auth: json.dumps({"auths": {h: {"auth": auth} for h in hosts}}))
        declarer.secret(
            REGISTRY_SECRET, tenant, {".dockerconfigjson": config}, "kubernetes.io/dockerconfigjson"
        )
        logins[tenant] = pulumi.Output.concat("Basic ", login)
    names = [*service_names("registry", namespace), NODE_HOST]
    tls = tls_secret(declarer, "registry-certificate", namespace, names, common_name="registry")
    nginx = Nginx(declarer, "registry", namespace, logins, REGISTRY_PORT, tls, registry=_INNER)
    container, settings, config_map = registry_container(declarer, "registry", namespace, _INNER)
    size = declarer.plan.spec.platform.images.saved_size
    data, place = lasting_data(declarer, "saved-images", namespace, size)
    pod = place | {
        "containers": [container, nginx.container],
        "volumes": [settings, *nginx.volumes, data],
    }
    declarer.pods(
        "registry",
        "Deployment",
        "registry",
        pod,
        config_map,
        *nginx.resources,
        reads=nginx.config,
        strategy={"type": "Recreate"},
    )
    ports = [{"port": REGISTRY_PORT, "nodePort": SAVED_PORT}]
    spec = {"type": "NodePort", "selector": app("registry"), "ports": ports}
    declarer.add(manifest("v1", "Service", "registry", namespace, spec=spec))
