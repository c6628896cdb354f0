"""nginx in front of a service, telling tenants apart by their credentials."""

from collections.abc import Mapping

import pulumi

from rackwright.render.jinja import fill

from ..objects import UNPRIVILEGED, Declarer, Manifest, Object, mount

# nginx does not read resolv.conf, and the DNS address and domain differ between clusters.
_START = """awk '
    $1 == "nameserver" && !seen++ { print "resolver", $2, "valid=10s ipv6=off;" }
    $1 == "search" { print "map $host $domain { default", $3, "; }" }
' /etc/resolv.conf >/tmp/dns.conf
exec nginx -e stderr -c /etc/rackwright/nginx.conf"""


class Nginx:
    def __init__(
        self,
        declarer: Declarer,
        name: str,
        namespace: str,
        logins: Mapping[str, pulumi.Output[str]],
        port: int,
        **settings: object,
    ) -> None:
        """`logins` has each tenant's Authorization header. `name` starts with the template's."""
        self.config = pulumi.Output.from_input(dict(logins)).apply(
            lambda known: fill(
                f"nginx/{name.partition('-')[0]}.conf.j2", logins=known, port=port, **settings
            )
        )
        self.secret: Object = declarer.secret(
            f"{name}-nginx", namespace, {"nginx.conf": self.config}
        )
        self.volume = {"name": "nginx", "secret": {"secretName": f"{name}-nginx"}}
        self.container: Manifest = {
            "name": "nginx",
            "image": declarer.tool("nginx"),
            "command": ["sh", "-c", _START],
            "readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 3},
            "securityContext": UNPRIVILEGED | {"runAsNonRoot": True},
            "volumeMounts": [mount("nginx", "/etc/rackwright")],
        }
