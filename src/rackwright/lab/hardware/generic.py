"""A plausible machine for a server that no file describes.

It is made from the catalogue's counts, so it exercises the roles but cannot judge the catalogue.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from rackwright.lab.hardware.description import Description, Disk, Function, GpuModel, Port
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.base_system import base_system

_CONNECTX_7 = "15b3:1021"
_GPU_IDS = {"nvidia": "10de:2330", "amd": "1002:74a1", "huawei": "19e5:d802"}
_DISK_BYTES = 1 << 30


def generic(cluster: ClusterPlan, pool: str) -> Description:
    """Describe a machine for a pool whose server has no description of its own.

    Its ports are in their fabrics' modes, and its installer has set the kernel's arguments.
    """
    server, accelerator = cluster.server(pool), cluster.accelerator(pool)
    listed = {at for nics in (server.compute, server.storage) if nics for at in nics.pci}
    free = (at for bus in count(0x20, 2) if (at := f"0000:{bus:02x}:00.0") not in listed)
    gpus = [
        Function(address=next(free), bridges=_below_switch(n, 0), id=_GPU_IDS[accelerator.vendor])
        for n in range(server.gpus)
        if accelerator
    ]
    ports = list(_fabric_ports(cluster, pool, free))
    for number, port in enumerate(sorted(ports, key=lambda port: port.address)):
        if port.use == "compute" and accelerator and accelerator.vendor == "huawei":
            port.id = _GPU_IDS["huawei"]  # an NPU has its own port, and no RDMA device on the host
        else:
            port.rdma_name = port.rdma_name or _unused(f"mlx5_{number}", ports)
    management = Port(
        address=next(free),
        bridges=["0000:00:1f.0"],
        id="8086:1563",
        use="management",
        mode="ethernet",
        speed=10,
        ethernet_name="mgmt0",
    )
    return Description(
        sources=["Rackwright's catalogue"],
        dmi={"sys_vendor": "Simulated", "product_name": cluster.spec.pools[pool].server},
        kernel_arguments=list(base_system(cluster, pool).kernel_arguments),
        memory=server.memory or 0,
        gpu_model=GpuModel(
            name=accelerator.names[0],
            memory_mib=accelerator.memory_mib or accelerator.memory >> 20,
            vbios="96.00.00.00.01",
            nvlinks=accelerator.nvlinks or 0,
        )
        if accelerator
        else None,
        gpus=gpus,
        ports=[*ports, management],
        disks=[
            Disk(name=f"nvme{n}n1", model="LAB", serial=str(n), bytes=_DISK_BYTES, use="data")
            for n in range(server.disks.count if server.disks else 0)
        ],
    )


def _below_switch(switch: int, slot: int) -> list[str]:
    """Return the addresses of a root port, and of a PCIe switch's upstream and downstream ports."""
    return [f"0000:{bus:02x}:{switch:02x}.{n}" for bus, n in ((0, 0), (1, 0), (2, slot))]


def _unused(name: str, ports: Sequence[Port]) -> str:
    taken = {port.rdma_name for port in ports}
    return next(n for n in (name, *(f"mlx5_{n}" for n in range(99))) if n not in taken)


def _fabric_ports(cluster: ClusterPlan, pool: str, free: Iterator[str]) -> Iterator[Port]:
    server, fabrics = cluster.server(pool), cluster.spec.fabrics.rdma()
    for use in ("compute", "storage"):
        nics = server.nics(use)
        if not (nics and use in fabrics):
            continue
        for rail in range(nics.count):
            beside = rail * server.gpus // nics.count
            first = nics.pci[rail] if nics.pci else next(free)
            second = nics.second_pci[rail] if nics.second_pci else f"{first[:-1]}1"
            planes = (
                (first, nics.devices, nics.interfaces, nics.ipoib),
                (second, nics.second_devices, nics.second_interfaces, nics.second_interfaces),
            )
            for at, devices, ethernet, ipoib in planes[: cluster.networks[use].lock.planes]:
                path = f"p{int(at[5:7], 16)}s0" + ("" if at[-1] == "0" else f"f{at[-1]}")
                yield Port(
                    address=at,
                    bridges=_below_switch(beside, 1 + rail % 7)
                    if use == "compute"
                    else [f"0000:00:1e.{rail % 8}"],
                    id=_CONNECTX_7,
                    use=use,
                    mode="infiniband" if fabrics[use].type == "infiniband" else "ethernet",
                    modes_switch=True,
                    speed=nics.speed,
                    ethernet_name=ethernet[rail] if ethernet else f"en{path}np{at[-1]}",
                    ipoib_name=ipoib[rail] if ipoib else f"ib{path}",
                    rdma_name=devices[rail] if devices else None,
                    firmware="28.41.1000",
                )
