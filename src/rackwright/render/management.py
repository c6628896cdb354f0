"""The management link's configuration. The installer and the role write the same files."""

from rackwright.agent.state.network import Management
from rackwright.render.jinja import fill


def management_files(link: Management, backend: str) -> dict[str, str]:
    """Return the files that configure a node's management link, by path."""
    if backend == "netplan":
        return {"/etc/netplan/50-management.yaml": fill("management/netplan.yaml.j2", link=link)}
    macs = dict(zip(link.ports, link.macs, strict=False))
    return {
        f"/etc/NetworkManager/system-connections/rackwright-{name}.nmconnection": fill(
            "management/keyfile.j2", link=link, name=name, mac=macs.get(name)
        )
        for name in filter(None, (link.bond, *link.ports))
    }
