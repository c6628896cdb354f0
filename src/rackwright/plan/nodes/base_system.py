"""What every node has, whatever its hardware: time, users, kernel settings, management link."""

from rackwright.agent.state.network import Management
from rackwright.agent.state.system import Account, BaseSystem
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.vendors import vendor_of

_RAIL_SYSCTLS = {
    # Answer ARP only on the rail that was asked, and accept a packet from another rail.
    "net.ipv4.conf.all.arp_ignore": "1",
    "net.ipv4.conf.all.arp_announce": "2",
    "net.ipv4.conf.all.rp_filter": "2",
}
_TUNING = {
    # The defaults hold 1,024 neighbours, which one large subnet or a few rails exceed.
    "net.ipv4.neigh.default.gc_thresh1": "4096",
    "net.ipv4.neigh.default.gc_thresh2": "8192",
    "net.ipv4.neigh.default.gc_thresh3": "16384",
    "net.core.somaxconn": "16384",  # every rank of a job connects to the first at once
    "fs.inotify.max_user_instances": "8192",
    "vm.max_map_count": "1048576",
}
_GPU_TUNING = {"kernel.numa_balancing": "0"}  # moving pages stalls the GPUs that map them


def _setting(argument: str) -> str:
    """Return the setting that an argument decides: `pci=realloc` for `pci=realloc=off`."""
    name = argument.rpartition("=")[0] or argument
    return "iommu" if name == "iommu.passthrough" else name


def _kernel_arguments(cluster: ClusterPlan, pool: str) -> tuple[str, ...]:
    """Return the hardware's arguments and the spec's, which win. An empty list asks for none."""
    given = cluster.spec.software.kernel_arguments
    if given == ():
        return ()
    vendor = vendor_of(cluster, pool)
    usual = (vendor.kernel_arguments if vendor else ()) + cluster.server(pool).kernel_arguments
    decided = set(map(_setting, given or ()))
    return tuple(dict.fromkeys((*(a for a in usual if _setting(a) not in decided), *(given or ()))))


def base_system(cluster: ClusterPlan, pool: str) -> BaseSystem:
    """Return the operating system's settings for the nodes of a pool."""
    software = cluster.spec.software
    return BaseSystem(
        os=software.os,
        time_servers=software.time_servers,
        users=tuple(Account(n, u.keys, u.uid, u.sudo) for n, u in software.users.items()),
        harden_ssh=software.harden_ssh,
        audit=software.audit,
        kernel_arguments=_kernel_arguments(cluster, pool),
    )


def sysctls(cluster: ClusterPlan, *, rails: bool, gpus: bool, pods: bool) -> dict[str, str]:
    """Return the kernel settings of a node that has these things, with the spec's own on top."""
    software = cluster.spec.software
    settings = dict(_RAIL_SYSCTLS) if rails else {}
    if pods:
        settings["net.ipv4.ip_forward"] = "1"
    if software.tuning:
        settings |= _TUNING | (_GPU_TUNING if gpus else {})
    return settings | software.sysctls


def management(cluster: ClusterPlan, node: Node) -> Management:
    """Return the desired state of a node's link to the management network."""
    bonded = cluster.spec.fabrics.management.bonded
    ports = cluster.server(node.pool).management.interfaces[: 2 if bonded else 1]
    return Management(
        address=node.address,
        gateway=node.gateway,
        name_servers=cluster.spec.software.name_servers,
        bond="bond0" if bonded else None,
        ports=ports,
        macs=node.macs[: len(ports)],
    )
