"""What the boot server hands out: DHCP reservations, and each node's iPXE script and answers."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from netaddr import IPNetwork

from rackwright.core.systems import SYSTEMS
from rackwright.plan import ClusterPlan, Node
from rackwright.plan.nodes.base_system import base_system, management
from rackwright.render.inputs import File, Inputs
from rackwright.render.installers import UBUNTU_ARCHIVES, installer
from rackwright.render.jinja import fill
from rackwright.render.management import management_files


class BootFiles:
    def __init__(self, cluster: ClusterPlan) -> None:
        assert cluster.spec.boot
        self.cluster, self.boot, self.software = cluster, cluster.spec.boot, cluster.spec.software
        self.system = SYSTEMS[str(self.software.os)]
        self.installer = installer(self.system.name, self.boot)
        self.url = f"http://{cluster.boot_server}:{self.boot.port}"
        self.nodes = [node for node in cluster.nodes if node.ip != cluster.boot_server]

    def reservations(self) -> str:
        """Return dnsmasq's configuration, with the nodes' DHCP reservations."""
        return fill(
            "boot/dnsmasq.conf.j2",
            cluster=self.cluster.name,
            server=self.cluster.boot_server,
            url=self.url,
            nodes=self.nodes,
            subnets={IPNetwork(node.address).cidr: node.gateway for node in self.nodes},
            name_servers=self.software.name_servers,
        )

    def for_node(self, node: Node) -> dict[str, str]:
        """Return a node's iPXE script, its installer's answers and its hooks, by file name."""
        backend = "netplan" if self.system.apt else "networkmanager"
        mirrored = UBUNTU_ARCHIVES if self.software.mirror else {}
        base = base_system(self.cluster, node.pool)
        values = {
            "node": node,
            "url": self.url,
            "images": f"{self.url}/files/{self.cluster.name}",
            "kind": self.installer.kind,
            "source": urlsplit(self.software.source(self.installer.source)),
            "suite": self.installer.suite,
            "archives": {purpose: self.software.source(url) for purpose, url in mirrored.items()},
            "kernel_arguments": " ".join(base.kernel_arguments),
            "os_disk": self.cluster.spec.pools[node.pool].os_disk,
            "user": self.cluster.spec.access.user,
            "key": self.boot.public_key,
            "network": management_files(management(self.cluster, node), backend),
        }
        names = ("boot.ipxe", self.installer.answers, "before.sh", "after.sh")
        files = {name: fill(f"boot/{name}.j2", **values) for name in names}
        if self.installer.kind == "autoinstall":
            files |= {"meta-data": f"instance-id: {node.name}\n", "vendor-data": ""}
        return files

    def downloads(self) -> dict[str, str]:
        """Return the URLs of the installer's images, by the names that they are served under."""
        chosen = self.installer
        iso = chosen.source if chosen.kind == "autoinstall" else None
        wanted = {"kernel": chosen.kernel, "initrd": chosen.initrd, "installer.iso": iso}
        return {name: self.software.source(url) for name, url in wanted.items() if url}


def served(cluster: ClusterPlan) -> dict[str, Any]:
    """Return the boot_server role's input."""
    files = BootFiles(cluster)
    nodes = {n.ip: {"name": n.name, "files": files.for_node(n)} for n in files.nodes if n.macs}
    return {
        "cluster": cluster.name,
        "port": files.boot.port,
        "reservations": files.reservations(),
        "nodes": json.dumps(nodes),
        "downloads": files.downloads(),
    }


def files(inputs: Inputs) -> Iterator[File]:
    """Yield dnsmasq's configuration and each node's boot files, if the cluster has `boot`."""
    if inputs.cluster.spec.boot:
        boot = BootFiles(inputs.cluster)
        yield "boot/dnsmasq.conf", boot.reservations()
        for node in boot.nodes:
            yield from ((f"boot/{node.name}/{n}", text) for n, text in boot.for_node(node).items())
