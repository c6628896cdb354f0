"""A node's GPUs or NPUs, and their driver."""

from dataclasses import dataclass

from netaddr import IPNetwork

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.network.rails import Rail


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
    """An Ascend's own RoCE port. Linux has no interface for it."""

    device: int
    address: str
    netmask: str
    gateway: str | None


def gpus_of(cluster: ClusterPlan, pool: str, *, has_rails: bool) -> Gpus | None:
    model, server = cluster.accelerator(pool), cluster.server(pool)
    if model is None:
        return None
    software, built = cluster.spec.software, cluster.spec.managed and not cluster.spec.adopt
    nvidia, ascend = software.nvidia, software.ascend if model.vendor == "huawei" else None
    ours = built and model.vendor == "nvidia"
    drivers = {"nvidia": nvidia.driver, "amd": software.amd.driver}
    open_modules = nvidia.modules == "open" if nvidia.modules else model.open_modules
    usual = "dma-buf" if open_modules else "peermem" if software.rdma.stack == "doca" else None
    said = model.vendor == "nvidia" and "driver" in nvidia.model_fields_set
    pinned = built or (said and not cluster.spec.adopt)
    return Gpus(
        vendor=model.vendor,
        names=model.names,
        count=server.gpus,
        driver=drivers.get(model.vendor, ascend.driver if ascend else None) if pinned else None,
        open_modules=open_modules,
        fabric_manager=ours and server.nvswitch,
        memory_mib=model.memory_mib,
        nvlinks=model.nvlinks if server.gpus > 1 else None,
        pcie_width=model.pcie_width,
        nvlsm=ours and server.nvswitch and model.nvlsm,
        gpudirect=(nvidia.gpudirect or usual) if ours and has_rails else None,
        storage=ours and nvidia.storage,
        installer={"url": software.source(ascend.url), "sha256": ascend.sha256} if ascend else None,
        first_kernel=model.first_kernel,
        source=nvidia.source,
        nvlink_speed=model.nvlink_speed,
        ecc=model.ecc,
        memory_repair=model.memory_repair,
        fabric_registration=model.fabric_registration,
    )


def npu_port(rail: Rail) -> NpuPort:
    address = IPNetwork(str(rail.address))
    return NpuPort(rail.rail, str(address.ip), str(address.netmask), rail.routes[0].via)
