"""Finds the roles that have run on a node and no longer apply to it.

The probe of bring-up and the role `cleanup` both decide with this.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rackwright.operations.bringup import applied_state
from rackwright.plan.vendors import vendors

FILES = "/var/lib/rackwright/files"
"""Where `managed_files` records each owner's files."""
READ = ["sh", "-c", f"ls -d {applied_state.FOLDER}/* {FILES}/* 2>/dev/null; ip -o -4 address; true"]

REMOVED = {
    "rdma": "the packages, the NICs' firmware settings, and the ports' names until the next boot",
    "rails": "the packages, and the rails' addresses until the next boot",
    "nccl": None,
    "cache_group": "nginx's package, with its own service masked, and the account rackwright-cache",
    "storage_clients": "the packages, cached blocks on the cache disks, and any NVMe-oF "
    "connection until the next boot",
    "health_agent": "the packages, and its findings in /var/lib/rackwright/health",
}
"""The roles whose files and services are removed, each with what stays all the same."""

LEFT = {
    "management": "the management link, through which the node is reached",
    **{vendor.role: vendor.role_leaves for vendor in vendors().values()},
    "cache_disks": "the cache disks, mounted and with their data; /etc/fstab lists them",
    "containerd": "containerd, with its images and containers",
    "kubeadm": "Kubernetes, and on a control node etcd's data; 'kubeadm reset' erases them",
}
"""The roles that are never undone, since that would cut the node off, end work or erase data."""


@dataclass(frozen=True)
class Cleanup:
    roles: tuple[str, ...] = ()
    boot_clusters: tuple[str, ...] = ()
    """The clusters whose boot server the node no longer is."""

    def __bool__(self) -> bool:
        return bool(self.roles or self.boot_clusters)

    @property
    def left(self) -> list[str]:
        """A line for each of these roles that leaves something on the node."""
        stays = [(role, (REMOVED | LEFT)[role]) for role in self.roles]
        if self.boot_clusters:
            stays.append(("boot_server", "dnsmasq's and iPXE's packages"))
        return [f"{role} no longer applies, and leaves {what}" for role, what in stays if what]


def find(output: str, roles: Collection[str], boot_servers: Mapping[str, str | None]) -> Cleanup:
    """Return what a node still has of roles and boot servers that no longer apply to it.

    `output` is that of `READ`. `boot_servers` has the address for each cluster of the fleet. A
    machine may be the boot server of another fleet too, which is left alone.
    """
    words = set(output.split())
    ran = {role for role in (*REMOVED, *LEFT) if f"{applied_state.FOLDER}/{role}.seen" in words}
    # A role that was interrupted, or was run by plain Ansible, is not in the applied state.
    ran |= {role for role in REMOVED if f"{FILES}/{role}.json" in words}
    addresses = {word.partition("/")[0] for word in words}
    knows_addresses = "inet" in words
    former = [
        cluster
        for cluster, address in boot_servers.items()
        if f"{FILES}/boot_server-{cluster}.json" in words
        and (address is None or (knows_addresses and address not in addresses))
    ]
    return Cleanup(tuple(sorted(ran - set(roles))), tuple(former))
