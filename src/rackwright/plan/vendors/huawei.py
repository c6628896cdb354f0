"""Huawei's Ascend NPUs."""

from dataclasses import replace
from statistics import mode
from typing import Any

from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers import npu_smi
from rackwright.agent.state.accelerators import Gpus
from rackwright.agent.vendors.huawei import chips
from rackwright.core.systems import System
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.accelerators import installs_drivers
from rackwright.plan.nodes.gpu_access import Override
from rackwright.plan.platform.components import installs
from rackwright.plan.vendors import Vendor
from rackwright.spec.vendors import Software
from rackwright.spec.vendors.huawei import settings

_PLUGIN, _VARIABLE = "ascend-device-plugin", "ASCEND_VISIBLE_DEVICES"


class Huawei(Vendor):
    title = "Ascend"
    noun = "NPUs"
    role = "ascend_driver"
    role_leaves = "the driver"
    has_own_ports = True
    component = _PLUGIN
    device_files = "/dev/davinci[0-9]*"
    device_variables = (_VARIABLE,)
    discovery_needs = Needs({"npu-smi": npu_smi.MAP})

    @property
    def resource_metric(self) -> str:
        return "huawei_com_.+"

    @property
    def keys(self) -> list[str]:
        return [*super().keys, "hccl"]

    def with_driver(self, gpus: Gpus, cluster: ClusterPlan, pool: str, *, has_rails: bool) -> Gpus:
        software = cluster.spec.software
        if not (ascend := settings(software)):
            return gpus
        return replace(
            gpus,
            driver=ascend.driver if installs_drivers(cluster) else None,
            installer={"url": software.source(ascend.url), "sha256": ascend.sha256},
        )

    def packages(self, system: System) -> dict[str, list[str]]:
        return {"ascend": [*system.header_packages, "dkms", "gcc", "make"]}

    def files(self, software: Software) -> list[str]:
        return [ascend.url] if (ascend := settings(software)) else []

    def collective_variables(self, cluster: ClusterPlan) -> dict[str, str]:
        """Return HCCL's settings, with the traffic class that the switches keep lossless.

        HCCL's default class, DSCP 33, is not that one.
        """
        fabric = cluster.spec.fabrics.compute
        variables = {"HCCL_SOCKET_IFNAME": "^lo,docker,veth", "HCCL_CONNECT_TIMEOUT": "600"}
        if fabric and fabric.type == "roce":
            # HCCL takes only multiples of 4, so the ECN bits are left out.
            variables["HCCL_RDMA_TC"] = str(fabric.qos.dscp * 4)
            variables["HCCL_RDMA_SL"] = str(fabric.qos.priority)
        return variables | cluster.spec.software.hccl

    def override(self, cluster: ClusterPlan) -> Override | None:
        if not cluster.spec.adopt:  # the roles do not install Huawei's runtime
            return None
        passes_files = installs(cluster, _PLUGIN)
        return Override(_VARIABLE, None if passes_files else "huawei[.]com/Ascend.+")

    def discover(self, facts: Facts) -> dict[str, Any]:
        models = [model for _, model in chips(facts.output("npu-smi"))]
        return {"GPU": mode(models), "GPUs": len(models)}


VENDOR = Huawei()
