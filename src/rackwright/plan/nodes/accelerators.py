"""A node's GPUs or NPUs, and their driver."""

from netaddr import IPNetwork

from rackwright.agent.state.accelerators import Gpus, NpuPort
from rackwright.agent.state.network import Rail
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.vendors import vendors


def installs_drivers(cluster: ClusterPlan) -> bool:
    """Return whether bring-up installs the drivers, and not the site or an operator."""
    return cluster.spec.managed and not cluster.spec.adopt


def gpus_of(cluster: ClusterPlan, pool: str, *, has_rails: bool) -> Gpus | None:
    """Return the desired state of a pool's accelerators, or None if it has none."""
    model, server = cluster.accelerator(pool), cluster.server(pool)
    if model is None:
        return None
    hardware = Gpus(
        vendor=model.vendor,
        names=model.names,
        count=server.gpus,
        driver=None,
        open_modules=model.open_modules,
        fabric_manager=False,
        memory_mib=model.memory_mib,
        nvlinks=model.nvlinks if server.gpus > 1 else None,
        pcie_width=model.pcie_width,
        first_kernel=model.first_kernel,
        nvlink_speed=model.nvlink_speed,
        ecc=model.ecc,
        memory_repair=model.memory_repair,
        fabric_registration=model.fabric_registration,
    )
    return vendors()[model.vendor].with_driver(hardware, cluster, pool, has_rails=has_rails)


def pool_gpus(cluster: ClusterPlan, pool: str, *, has_rails: bool) -> Gpus | None:
    """Return `gpus_of`, worked out once for each pool."""
    return cluster.once(_with_rails if has_rails else _without_rails, pool)


def _with_rails(cluster: ClusterPlan, pool: str) -> Gpus | None:
    return gpus_of(cluster, pool, has_rails=True)


def _without_rails(cluster: ClusterPlan, pool: str) -> Gpus | None:
    return gpus_of(cluster, pool, has_rails=False)


def npu_port(rail: Rail) -> NpuPort:
    """Return the rail's address in the form that an NPU's own port takes."""
    address = IPNetwork(str(rail.address))
    return NpuPort(rail.rail, str(address.ip), str(address.netmask), rail.routes[0].via)
