"""One address for all inference services, at /TENANT/NAME/, with a key for each tenant."""

import pulumi

from rackwright.plan.platform.components import vip
from rackwright.render.workloads.inference import PORT, SERVICE_PREFIX

from ...certificates import TlsSecret, service_names, tls_secret, trust_bundle
from ...objects import Declarer, app, manifest
from ..declarer import PlatformDeclarer
from ..nginx import Nginx
from .metallb import at_vip

_LISTEN = 8080


def declare(declarer: PlatformDeclarer) -> None:
    """Declare the gateway's nginx and its Service, and give each tenant a Secret with its key."""
    if not declarer.installs("gateway"):
        return
    namespace, logins, trust = declarer.namespace("gateway"), {}, trust_bundle(declarer)
    for tenant in declarer.plan.spec.tenants:
        key = declarer.credentials.password("gateway", tenant)
        declarer.secret("gateway", tenant, {"key": key, "ca.crt": trust})
        logins[tenant] = pulumi.Output.concat("Bearer ", key)
    tls, settings = (
        _certificate(declarer, namespace),
        {"prefix": SERVICE_PREFIX, "service_port": PORT},
    )
    nginx = Nginx(declarer, "gateway", namespace, logins, _LISTEN, tls, **settings)
    apart = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
    }
    pod = {
        "containers": [nginx.container],
        "volumes": nginx.volumes,
        "topologySpreadConstraints": [apart | {"labelSelector": {"matchLabels": app("gateway")}}],
    }
    declarer.pods(
        "gateway", "Deployment", "gateway", pod, *nginx.resources, reads=nginx.config, replicas=2
    )
    spec = {
        "selector": app("gateway"),
        "ports": [{"port": 443, "targetPort": _LISTEN}],
    }
    service = manifest("v1", "Service", "gateway", namespace, spec=spec)
    declarer.add(at_vip(declarer, service, "gateway"), declarer.releases.get("metallb"))


def _certificate(declarer: Declarer, namespace: str) -> TlsSecret:
    if theirs := declarer.plan.spec.platform.gateway.tls_secret:
        return TlsSecret(theirs)
    address = vip(declarer.plan, "gateway")
    names = [*service_names("gateway", namespace), *([address] if address else [])]
    return tls_secret(declarer, "gateway-certificate", namespace, names, common_name="gateway")
