"""Lets a node reach the cluster's registry and caches by the name in their certificates."""

from __future__ import annotations

import fcntl
import shlex
import socket
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: image_sources
short_description: Resolve the name of the cluster's registry and caches to this node
description:
  - They are at node ports, and no certificate could list every node's address.
  - It returns C(plain), by registry, the URLs without TLS that the node uses today and has to keep,
    because their servers have not proven a certificate yet. It never adds one.
options:
  routes:
    description: The node's pull routes, by registry.
    type: dict
    required: true
  trust:
    description: The fleet's trust bundle.
    type: str
    required: true
"""

HOSTS, REGISTRIES = Path("/etc/hosts"), Path("/etc/containerd/certs.d")
TAG = "# rackwright-images"


def proves_itself(address: str, url: str, trust: str) -> bool:
    """Return whether the server at `address` has a trusted certificate for the URL's host."""
    context, parts = ssl.create_default_context(cadata=trust), urlsplit(url)
    try:
        with socket.create_connection((address, parts.port), timeout=5) as connection:
            context.wrap_socket(connection, server_hostname=parts.hostname).close()
    except OSError:
        return False
    return True


def at_node_ports(routes: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """Map each registry that is reached at a node's address to that address and its URL."""
    return {
        registry: (route["address"], route.get("cache") or route["home"])
        for registry, route in routes.items()
        if route.get("address")
    }


def still_plain(routes: dict[str, Any], trust: str, folder: Path = REGISTRIES) -> dict[str, str]:
    """Map each registry that must still be reached without TLS to its present URL."""
    urls = {}
    for registry, (address, url) in at_node_ports(routes).items():
        plain, path = f"http://{address}:{urlsplit(url).port}", folder / registry / "hosts.toml"
        in_use = path.exists() and f'[host."{plain}"]' in path.read_text()
        if in_use and not proves_itself(address, url, trust):
            urls[registry] = plain
    return urls


def resolve_locally(routes: dict[str, Any], check_mode: bool, path: Path = HOSTS) -> bool:
    """Write the registries' names into /etc/hosts, and return whether it differed."""
    ends = at_node_ports(routes).values()
    wanted = sorted({f"{address} {urlsplit(url).hostname} {TAG}" for address, url in ends})
    with path.open("r+") as file:  # in place and locked, as the storage clients write it too
        fcntl.flock(file, fcntl.LOCK_EX)
        before = file.read().splitlines()
        if [line for line in before if line.endswith(TAG)] == wanted:
            return False
        if not check_mode:
            file.seek(0)
            file.write(
                "\n".join([*(line for line in before if not line.endswith(TAG)), *wanted, ""])
            )
            file.truncate()
    return True


def main() -> None:
    """Run the module, which updates /etc/hosts and returns the URLs that are still plain."""
    module = AnsibleModule(
        argument_spec={
            "routes": {"type": "dict", "required": True},
            "trust": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    routes = module.params["routes"]
    changed, plain = (
        resolve_locally(routes, module.check_mode),
        still_plain(routes, module.params["trust"]),
    )
    # A command that fails makes the role run again, until nothing is left without TLS.
    watch = "false" if plain else f"grep -F {shlex.quote(TAG)} {HOSTS} || true"
    module.exit_json(changed=changed, plain=plain, watch=[watch])


if __name__ == "__main__":
    main()
