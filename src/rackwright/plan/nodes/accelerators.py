"""A node's GPUs or NPUs, and their driver."""

from dataclasses import dataclass

from netaddr import IPNetwork

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.network.rails import Rail
from rackwright.plan.vendors import vendors


@dataclass(frozen=True, slots=True)
class Gpus:
    vendor: str
    names: tuple[str, ...]
    count: int
    driver: str | None
    """None where the spec pins none, as in an adopted cluster."""
    open_modules: bool
    fabric_manager: bool
    memory_mib: int | None = None
    nvlinks: int | None = None
    pcie_width: int | None = None
    nvlsm: bool = False
    gpudirect: str | None = None
    storage: bool = False
    installer: dict[str, str] | None = None
    first_kernel: str | None = None
    source: str = "nvidia"
    """Whose packages hold an NVIDIA driver."""
    nvlink_speed: int | None = None
    """In bytes a second."""
    ecc: bool | None = None
    memory_repair: str = "none"
    fabric_registration: bool = False


@dataclass(frozen=True, slots=True)
class NpuPort:
    """An accelerator's own RoCE port, as an Ascend has. Linux has no interface for it."""

    device: int
    address: str
    netmask: str
    gateway: str | None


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
