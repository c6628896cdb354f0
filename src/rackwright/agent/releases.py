"""Which releases of the drivers exist for each operating system."""

from collections.abc import Iterator, Mapping

from rackwright.agent.vendor import Release, node_vendors
from rackwright.core.availability import numbers
from rackwright.core.systems import System

_DOCA = Release("DOCA", "software.rdma.doca", {"debian-13": "3.2.1"})
"""From NVIDIA's DOCA downloads."""


def unpublished(system: System, versions: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Yield each of these versions that its maker does not offer: its title, itself and the cure.

    `versions` is keyed by package source, as `NodeState.sources.vendors` is.
    """
    releases = {"doca": _DOCA}
    for vendor in node_vendors().values():
        releases |= vendor.releases
    for source, version in versions.items():
        release = releases.get(source)
        first = release.first.get(system.name) if release else None
        if release and first and numbers(version) < numbers(first):
            yield (
                f"{release.title} for {system.name}",
                version,
                f"{first} or newer in {release.key}",
            )
