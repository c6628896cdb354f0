"""Zenith's accelerators."""

from dataclasses import replace

from rackwright.agent.vendors.zenith import NEEDS
from rackwright.plan.nodes.accelerators import installs_drivers
from rackwright.plan.vendors import Repository, Vendor
from rackwright.spec.vendors.zenith import settings


class Zenith(Vendor):
    title = "Zenith"
    role = "zenith_driver"
    kernel_arguments = ("zenith.hugepages=1",)
    locked_versions = {"zenith-driver": ("zenith", "driver")}
    device_files = "/dev/zenith*"
    device_variables = ("ZENITH_VISIBLE_DEVICES",)
    discovery_needs = NEEDS

    def with_driver(self, gpus, cluster, pool, *, has_rails):
        driver = settings(cluster.spec.software).driver
        return replace(gpus, driver=driver) if installs_drivers(cluster) else gpus

    def sources(self, software):
        return {"zenith": settings(software).driver}

    def repositories(self, system, sources):
        if version := sources.get("zenith"):
            url = f"https://packages.example.com/zenith/{version}/{system.name}"
            yield Repository("zenith", url, "./", f"{url}/key")

    def packages(self, system):
        return {"zenith": [*system.header_packages, "zenith-dkms"]}

    def summary(self, software):
        return f"Zenith driver {settings(software).driver}"

    def collective_variables(self, cluster):
        fabric = cluster.spec.fabrics.compute
        return {"ZCCL_TRANSPORT": fabric.type if fabric else "tcp"}

    def discover(self, facts):
        models = facts.output("zenith-smi").splitlines()
        return {"GPU": models[0], "GPUs": len(models)}


VENDOR = Zenith()
