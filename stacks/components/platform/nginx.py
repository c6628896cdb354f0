"""nginx in front of a service, with TLS, telling tenants apart by their credentials."""

from collections.abc import Mapping

import pulumi

from rackwright.render.jinja import fill
from rackwright.render.workloads.pods import literal

from ..certificates import TlsSecret
from ..objects import UNPRIVILEGED, After, Declarer, Manifest, mount

# nginx does not read resolv.conf, and the DNS address and domain differ between clusters.
# A renewed certificate is taken up by a reload, which lets requests in progress finish.
_START = """awk '
    $1 == "nameserver" && !seen++ { print "resolver", $2, "valid=10s ipv6=off;" }
    $1 == "search" { print "map $host $domain { default", $3, "; }" }
' /etc/resolv.conf >/tmp/dns.conf
loaded=$(cksum </etc/tls/tls.crt)
while sleep 10; do
    found=$(cksum </etc/tls/tls.crt)
    [ "$found" = "$loaded" ] || kill -HUP $$
    loaded=$found
done &
exec nginx -e stderr -c /etc/rackwright/nginx.conf"""


class Nginx:
    def __init__(
        self,
        declarer: Declarer,
        name: str,
        namespace: str,
        logins: Mapping[str, pulumi.Output[str]],
        port: int,
        tls: TlsSecret,
        **settings: object,
    ) -> None:
        """`logins` has each tenant's Authorization header.

        `name` starts with the template's name.
        """
        self.config = pulumi.Output.from_input(dict(logins)).apply(
            lambda known: fill(
                f"nginx/{name.partition('-')[0]}.conf.j2", logins=known, port=port, **settings
            )
        )
        secret = declarer.secret(f"{name}-nginx", namespace, {"nginx.conf": self.config})
        self.resources: list[After] = [secret, tls.resource]
        self.volumes = [{"name": "nginx", "secret": {"secretName": f"{name}-nginx"}}, tls.volume()]
        self.container: Manifest = {
            "name": "nginx",
            "image": declarer.tool("nginx"),
            "command": ["sh", "-c", literal(_START)],
            "readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 3},
            "securityContext": UNPRIVILEGED | {"runAsNonRoot": True},
            "volumeMounts": [mount("nginx", "/etc/rackwright"), mount("tls", "/etc/tls")],
        }
