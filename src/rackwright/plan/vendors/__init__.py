"""Accelerator vendors. Each module has a `VENDOR`, which decides what its nodes are given.

A module is named as the vendor is in the catalogue. docs/contributing/vendor.md has the other files
that a vendor needs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from rackwright.agent.vendor import gpu_resources, node_vendors
from rackwright.core.extensions import VENDORS, extension_folders, members
from rackwright.spec.vendors import CATALOGS, software_keys

if TYPE_CHECKING:
    from rackwright.agent.facts import Facts, Needs
    from rackwright.agent.state.accelerators import Gpus
    from rackwright.core.systems import System
    from rackwright.plan.cluster import ClusterPlan
    from rackwright.plan.nodes.gpu_access import Override
    from rackwright.spec.vendors import Software

__path__ += extension_folders(VENDORS, "plan")


class Repository(NamedTuple):
    name: str
    url: str
    suite: str
    """For apt only."""
    key: str | None


class Program(NamedTuple):
    """What a pod runs to show that it has been given an accelerator."""

    image: str
    command: tuple[str, ...]
    env: dict[str, str]


class Vendor(ABC):
    title: str
    """With `noun`, what messages call its accelerators, as in `AMD GPUs`."""
    noun = "GPUs"

    role: str
    """The Ansible role that installs its driver."""
    role_leaves = "the driver and its held packages"
    """What stays on a node to which the role no longer applies."""
    kernel_arguments: tuple[str, ...] = ()
    locked_versions: Mapping[str, tuple[str, ...]] = {}
    """The versions that the lock holds: each one's name there, and its key under `software`."""

    uses_nccl = False
    """Its collectives read NCCL's settings, and nccl-tests can screen its nodes."""
    has_own_ports = False
    """Its compute ports are part of the accelerator, and Linux has no interface for them."""
    prefers_infiniband = False
    """`size` tries InfiniBand switches before Ethernet ones."""

    component: str | None = None
    """The platform component, an operator or a device plugin, that offers its devices to pods."""
    device_files = ""
    """Globs for the device files that a pod is given. `verify` lists them in a test pod."""
    device_variables: tuple[str, ...] = ()
    """The variables by which a container can ask the vendor's runtime for devices."""

    discovery_needs: Needs
    """What `discover` asks of a node."""
    discovers_board = False
    """One name is sold with several memories and links, so `discover` records the node's own."""

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def resource(self) -> str:
        """Return the Kubernetes resource of one whole accelerator."""
        return gpu_resources()[self.name]

    @property
    def resource_metric(self) -> str:
        """Return a pattern for its resources, as kube-state-metrics spells them in a label."""
        return "".join(letter if letter.isalnum() else "_" for letter in self.resource)

    @property
    def keys(self) -> Sequence[str]:
        """Return the keys under `software` that have an effect only with its accelerators."""
        return software_keys(self.name)

    @property
    def bringup_keys(self) -> Sequence[str]:
        """Return the keys under `software` that have an effect only on nodes that we build."""
        return software_keys(self.name)

    @abstractmethod
    def with_driver(self, gpus: Gpus, cluster: ClusterPlan, pool: str, *, has_rails: bool) -> Gpus:
        """Return a pool's accelerators with the driver that its nodes are to have.

        `gpus` has the catalogue's figures and no driver.
        """

    def sources(self, software: Software) -> dict[str, str]:
        """Return the names of the package sources that a node needs, each with its version."""
        return {}

    def repositories(self, system: System, sources: Mapping[str, str]) -> Iterable[Repository]:
        """Return the repositories of those of a node's sources that are this vendor's."""
        return ()

    def packages(self, system: System) -> dict[str, list[str]]:
        """Return package names by purpose. A role gets them with `rackwright_packages(PURPOSE)`."""
        return {}

    def node_packages(self, system: System, gpus: Gpus) -> list[str]:
        """Return every package that its role installs on a node, for `downloads`."""
        return [name for names in self.packages(system).values() for name in names]

    def files(self, software: Software) -> list[str]:
        """Return the URLs of the files that its role fetches, for `downloads`."""
        return []

    def summary(self, software: Software) -> str | None:
        """Return how `plan` names the driver in its line on software."""
        return None

    def collective_variables(self, cluster: ClusterPlan) -> dict[str, str]:
        """Return the environment of a collective library other than NCCL, for logins and pods."""
        return {}

    def has_device_plugin(self, cluster: ClusterPlan) -> bool:
        """Return whether something in the cluster offers its devices to pods."""
        from rackwright.plan.platform.components import has  # which imports this module

        return self.component is not None and has(cluster, self.component)

    def test_program(self, cluster: ClusterPlan) -> Program:
        """Return what `verify` runs in a pod that has asked for one accelerator."""
        from rackwright.plan.platform.components import tool

        return Program(tool(cluster, "busybox"), ("sh", "-c", f"ls {self.device_files}"), {})

    def override(self, cluster: ClusterPlan) -> Override | None:
        """Return the variable that containers must set to `void`, if the runtime would obey it."""
        return None

    @abstractmethod
    def discover(self, facts: Facts) -> dict[str, Any]:
        """Return a node's traits: `GPU` (the model), `GPUs`, and any that its peers should share.

        `GPU MiB` and `driver` also go into the spec. Raise `UnreadableError` if the tool failed.
        """

    def is_model(self, names: Sequence[str], reported: str) -> bool:
        """Return whether the model that a node reports is the catalogue's with these names."""
        return reported in names

    def discovered_software(self, driver: str) -> dict[str, Any]:
        """Return the keys under `software` that pin the driver that `discover` found."""
        return {}


@cache
def vendors() -> dict[str, Vendor]:
    """Return every vendor by name. One that lacks any of its three parts is an error."""
    modules = members(__name__, __path__)
    for name in sorted({*modules, *node_vendors(), *CATALOGS}):
        parts = {
            f"spec/vendors/{name}.yaml": name in CATALOGS,
            f"plan/vendors/{name}.py": name in modules,
            f"agent/vendors/{name}.py": name in node_vendors(),
        }
        if missing := [file for file, exists in parts.items() if not exists]:
            raise ImportError(f"the accelerator vendor {name} has no {' and no '.join(missing)}")
    return {name: modules[name].VENDOR for name in node_vendors()}


def vendor_of(cluster: ClusterPlan, pool: str) -> Vendor | None:
    """Return the vendor of a pool's accelerators, or None if it has none."""
    accelerator = cluster.accelerator(pool)
    return vendors()[accelerator.vendor] if accelerator else None


def vendors_in(cluster: ClusterPlan) -> list[Vendor]:
    """Return the vendors whose accelerators a cluster has."""
    used = {vendor_of(cluster, pool) for pool in cluster.spec.pools}
    return [vendor for vendor in vendors().values() if vendor in used]


def nccl_pools(cluster: ClusterPlan) -> list[str]:
    """Return the pools whose collectives read NCCL's settings, in the order of their vendors."""
    return [
        pool
        for vendor in vendors_in(cluster)
        for pool in cluster.spec.pools
        if vendor.uses_nccl and vendor_of(cluster, pool) is vendor
    ]


def has_own_ports(cluster: ClusterPlan, pool: str) -> bool:
    """Return whether a pool's compute ports are part of its accelerators."""
    vendor = vendor_of(cluster, pool)
    return bool(vendor and vendor.has_own_ports)


class ReportedGpu(Protocol):
    @property
    def name(self) -> object: ...
    @property
    def memory_mib(self) -> int | None: ...
    @property
    def vbios(self) -> object: ...


def gpu_traits(gpus: Sequence[ReportedGpu], driver: object) -> dict[str, Any]:
    """Return the traits for `Vendor.discover` of the GPUs that a vendor's tool lists."""
    return {
        "GPU": Counter(gpu.name for gpu in gpus).most_common(1)[0][0],
        "GPUs": len(gpus),
        "GPU MiB": min(gpu.memory_mib or 0 for gpu in gpus),
        "driver": driver,
        "VBIOS": ", ".join(sorted({str(gpu.vbios) for gpu in gpus})),
    }
