"""A node's GPUs or NPUs, and their driver."""

from netaddr import IPNetwork

from rackwright.agent.state.accelerators import Gpus, NpuPort
from rackwright.agent.state.network import Rail
from rackwright.plan.cluster import ClusterPlan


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
