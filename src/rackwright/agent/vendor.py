"""What the code on nodes and in pods knows of an accelerator vendor.

That code cannot import the plan, so the plan reads these facts from here.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from rackwright.agent import vendors
from rackwright.agent.facts import Facts, Needs
from rackwright.core.extensions import members

VGA_CLASS, ACCELERATOR_CLASSES = "0300", ("0302", "0380", "1200")
"""PCI classes: the others are 3D controller, other display controller and accelerator."""


@dataclass(frozen=True)
class Partitions:
    """How a vendor's device plugin offers GPUs that are split or shared."""

    resources: str
    """A pattern for the resources of whole GPUs and of their parts."""
    needs: Needs
    extra_devices: Callable[[Facts], int]
    """Returns how many more devices than GPUs the node has."""


@dataclass(frozen=True)
class Release:
    """A version of software that its maker publishes for some operating systems only."""

    title: str
    key: str
    """Where a spec states it."""
    first: Mapping[str, str]
    """The oldest release for each operating system that lacks earlier ones."""


@dataclass(frozen=True)
class NodeVendor:
    resource: str
    """The Kubernetes resource of one whole accelerator."""
    pci_vendor: str
    """Its PCI vendor id, as four hexadecimal digits in lower case."""
    hardware_faults: str
    """A pattern for how the names of its findings begin, if no outage elsewhere can cause them."""
    pci_classes: tuple[str, ...] = (VGA_CLASS, *ACCELERATOR_CLASSES)
    node_keys: str | None = None
    """A pattern for how the resources and labels of a Node with its devices begin.

    By default it matches `resource`.
    """
    partitions: Partitions | None = None
    held_packages: str | None = None
    """A pattern for the driver's packages, which must be held."""
    package_prefixes: str | None = None
    """A pattern, for `grep -E`, for how the names of those packages begin."""
    releases: Mapping[str, Release] = field(default_factory=dict)
    """By the name of a package source in `NodeState.sources`."""
    process_command: str | None = None
    """A shell command that prints the processes on its devices, and succeeds without a driver."""
    process_paths: str | None = None
    """A glob that has a match for each process on its devices."""
    order: int = 100
    """Vendors are listed by this, and then by name. Objects in running clusters have that order."""


@cache
def node_vendors() -> dict[str, NodeVendor]:
    """Return each vendor under the name of its module, which the catalogue uses too."""
    modules = members(vendors.__name__, vendors.__path__)
    in_order = sorted(modules, key=lambda name: modules[name].VENDOR.order)
    return {name: modules[name].VENDOR for name in in_order}


@cache
def gpu_resources() -> dict[str, str]:
    """Map each vendor's name to the Kubernetes resource of one whole accelerator."""
    return {name: vendor.resource for name, vendor in node_vendors().items()}


def is_gpu_key(name: str) -> bool:
    """Return whether a Node's resource or label of this name shows that it has accelerators."""
    patterns = (
        vendor.node_keys or re.escape(vendor.resource) for vendor in node_vendors().values()
    )
    return any(re.match(pattern, name) for pattern in patterns)


def is_partition(resource: str) -> bool:
    """Return whether a resource is a hardware partition of a GPU, and not a whole or shared one."""
    return any(
        re.fullmatch(vendor.partitions.resources, resource)
        for vendor in node_vendors().values()
        if vendor.partitions and not resource.startswith(vendor.resource)
    )


def pci_accelerators() -> dict[str, tuple[str, ...]]:
    """Map each vendor's PCI id to the PCI classes of its accelerators."""
    return {vendor.pci_vendor: vendor.pci_classes for vendor in node_vendors().values()}
