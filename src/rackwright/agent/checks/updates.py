"""The kernel, the GPU driver and containerd change only when bring-up has drained the node."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.parsers.settings import kernel_release
from rackwright.agent.state.node import NodeState
from rackwright.agent.vendor import node_vendors

RUNTIME = r"containerd(\.io)?|runc"
_VENDORS = node_vendors().values()
_DRIVER = "|".join(vendor.held_packages for vendor in _VENDORS if vendor.held_packages)
_PREFIXES = "|".join(vendor.package_prefixes for vendor in _VENDORS if vendor.package_prefixes)
_RELEASE = "/proc/sys/kernel/osrelease"
# Each script prints the package manager's name, and then a line for each thing that it finds.
_HOLDS = r"""
if command -v apt-get >/dev/null; then
    echo apt
    all=$(dpkg-query -Wf '${db:Status-Abbrev}${Package}\n')
    all=$(echo "$all" | sed -n 's/^hi./held /p; s/^ii./free /p')
else
    echo dnf
    all=$(rpm -qa --qf '%{NAME}\n')
    locks=$(sed -En 's/^([^#! ]+)-[0-9]+:.*/\1/p' /etc/dnf/plugins/versionlock.list || :)
    all=$(echo "$all" | grep -Fx "$locks" | sed 's/^/held /'
        echo "$all" | grep -Fxv "$locks" | sed 's/^/free /')
fi
echo "$all" | grep -E ' (linux-|kernel|containerd|runc|DRIVERS)' || :
""".replace("DRIVERS", _PREFIXES)
_AUTOMATIC = r"""
if command -v apt-get >/dev/null; then
    echo apt
    said=$(apt-config shell on APT::Periodic::Enable days APT::Periodic::Unattended-Upgrade)
    on=1 days=0; eval "$said"
    [ "$on" = 0 ] || [ "$days" = 0 ] || echo on APT::Periodic::Unattended-Upgrade
else
    echo dnf
    for timer in dnf-automatic.timer dnf-automatic-install.timer; do
        if systemctl -q is-enabled $timer || systemctl -q is-active $timer; then echo on $timer; fi
    done
fi
"""
_SOURCES = "if command -v apt-get >/dev/null; then apt-get indextargets --no-release-info; fi"
_HELD = Needs({"holds": ["sh", "-ec", _HOLDS]}, [_RELEASE])


def kernel_packages(release: str) -> str:
    """Return a pattern for the running kernel's packages and those that bring in the next."""
    flavours = "image|headers|generic|virtual|nvidia|oem|lowlatency|signed"
    return (
        rf"linux-(?!.*\d+\.\d+\.\d+)({flavours})(-.*)?"
        rf"|linux-(image|modules)-{re.escape(release)}(-unsigned)?"
        r"|kernel(-64k)?(-core|-modules|-modules-core)?"
    )


def _rows(facts: Facts, command: str) -> list[list[str]]:
    text = facts.output(command)
    if not re.fullmatch(r"(apt|dnf)\n((held|free|on) \S+\n)*", text):
        raise UnreadableError(f"{command}: its output is in an unknown form")
    return [line.split() for line in text.splitlines()[1:]]


def _are_held(facts: Facts, pattern: str) -> Iterator[Comparison]:
    for name, mark in {name: mark for mark, name in _rows(facts, "holds")}.items():
        if re.fullmatch(pattern, name):
            yield f"package {name}", "held", "held" if mark == "held" else "free to change"


@check("unattended-upgrades", lambda s: Needs({"automatic": ["sh", "-ec", _AUTOMATIC]}), "base")
def unattended(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Neither apt nor dnf upgrades packages by itself."""
    for _, setting in _rows(facts, "automatic"):
        yield setting, "off", "on"


@check("kernel-hold", lambda state: _HELD, "base")
def kernel_hold(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The kernel's packages are held."""
    yield from _are_held(facts, kernel_packages(kernel_release(facts.required(_RELEASE))))


@check("runtime-hold", lambda state: _HELD if state.runtime else None, "containerd")
def runtime_hold(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """containerd and runc are held."""
    yield from _are_held(facts, RUNTIME)


@check("driver-hold", lambda state: _HELD if state.gpus else None)
def driver_hold(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The GPU driver's packages are held."""
    yield from _are_held(facts, _DRIVER)


@check(
    "apt-sources",
    lambda state: Needs({"apt": ["sh", "-c", f"({_SOURCES}) >/dev/null && echo readable"]}),
    "base",
)
def apt_sources(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """apt can read its list of sources."""
    yield "apt's sources", "readable", facts.output("apt").strip()
