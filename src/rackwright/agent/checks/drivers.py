"""The planned drivers exist for this system, and can be built for its kernel."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers.settings import kernel_release, shell_variables
from rackwright.agent.releases import unpublished
from rackwright.agent.state.node import NodeState
from rackwright.core.availability import kernel_is_too_old, numbers
from rackwright.core.systems import SYSTEMS, System, system_name

_RELEASE, _KERNEL = "/etc/os-release", "/proc/sys/kernel/osrelease"
_HEADERS = """
if test -e "/lib/modules/$(uname -r)/build/Makefile"; then echo installed; exit; fi
echo listed
if command -v apt-cache >/dev/null; then apt-cache pkgnames linux-headers-; else
dnf -qC repoquery --queryformat '%{name}-%{version}-%{release}.%{arch}' kernel-devel || true; fi
"""


def _system(facts: Facts) -> System | None:
    """Return the node's system, or None for an unsupported one, which the check `os` reports."""
    release = shell_variables(facts.required(_RELEASE))
    return SYSTEMS.get(system_name(release["ID"], release.get("VERSION_ID", "")))


def _from_vendors(state: NodeState) -> bool:
    """Return whether the node gets a driver from its vendor's own repositories.

    A site's own repositories may hold anything, and a new node does not have them yet.
    """
    has_driver = state.gpus or (state.rdma and state.rdma.stack == "doca")
    return bool(has_driver and state.sources and state.repositories is None)


@check(
    "driver-release", lambda s: Needs(files=[_RELEASE]) if _from_vendors(s) else None, "preflight"
)
def release(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The vendors publish the planned drivers for the node's operating system."""
    assert state.sources
    if system := _system(facts):
        for name, planned, needed in unpublished(system, state.sources.vendors):
            yield name, needed, planned


def _minimum(state: NodeState) -> Needs | None:
    return Needs(files=[_RELEASE, _KERNEL]) if state.gpus and state.gpus.first_kernel else None


@check("driver-kernel", _minimum, "preflight")
def kernel(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The kernel is new enough for the GPUs."""
    assert state.gpus and state.gpus.first_kernel
    system, first, running = (
        _system(facts),
        state.gpus.first_kernel,
        kernel_release(facts.required(_KERNEL)),
    )
    if system and kernel_is_too_old(system, running, first):
        cure = "install linux-generic-hwe-22.04" if system.name == "ubuntu-22.04" else "install one"
        yield (
            f"kernel for the {state.gpus.names[0]}",
            f"{first} or newer ({cure} and reboot)",
            running,
        )


def _builds(state: NodeState) -> Needs | None:
    own_driver = state.gpus and not state.gpus.driver and not state.rdma
    if own_driver or not _from_vendors(state):
        return None
    return Needs({"kernel headers": ["sh", "-c", _HEADERS]}, files=[_RELEASE, _KERNEL])


@check("driver-headers", _builds, "preflight")
def headers(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The running kernel's headers have not left the distribution's repositories.

    The node's package lists are read as they are, so only lists that have moved on to newer
    kernels show that the headers are gone. Rocky keeps them in its vault.
    """
    system, running = _system(facts), kernel_release(facts.required(_KERNEL))
    answer, *packages = facts.output("kernel headers").split()
    in_vault = system and system.name == "rocky-9" and ".el9_" in running
    if {"installed": True, "listed": False}[answer] or in_vault:
        return
    listed = {re.sub("^(linux-headers|kernel-devel)-", "", name) for name in packages}
    if running.lower() not in listed and any(numbers(k) > numbers(running) for k in listed):
        expected = "installed or on offer (install the newest kernel and reboot)"
        yield f"headers of kernel {running}", expected, "only those of other kernels"
