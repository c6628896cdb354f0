"""Why a machine cannot be brought up, and what to do about it. Nothing here changes the machine."""

import json
from collections.abc import Callable, Collection, Iterator

from rackwright.agent import disks
from rackwright.agent.check import Check, checks_for, needs_of
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.faults import Fault
from rackwright.agent.state.node import NodeState
from rackwright.core import assets
from rackwright.operations.bringup import runtimes, usage

CURES = {
    "os": "Install that system, which 'rackwright boot --reinstall' does, or change 'software.os'",
    "SELinux": "Set SELINUX=permissive in /etc/selinux/config, remove any selinux=0 from the "
    "kernel's arguments, run 'fixfiles -F onboot', and reboot",
    "serial": "See that the address is this machine's, or correct the node's 'serial'",
    "root-space": "Free some space, or grow the file system",
    "secure-boot": "Turn Secure Boot off in the firmware's setup. Or have DKMS make its key, enrol "
    "it with 'mokutil --import', and confirm that at the console during the next boot",
    "cgroups": "Boot with systemd.unified_cgroup_hierarchy=1 and without any cgroup_disable",
}
"""What to do about a fault, by the fault's subject or else by its check."""

Shell = Callable[[str, str], str]
"""Runs a command on the machine as root, with that input."""
_FORESEEN = ("kernel-arguments", "cache-mount", "apt-sources", "rdma-mode", "pcie-acs")
_OUR_SOURCES = "/etc/apt/sources.list.d/rackwright.*"
_LOCKDOWN = "/sys/kernel/security/lockdown"
_EXTRA_NEEDS = Needs({"virtual": ["systemd-detect-virt", "--vm"]}, [_LOCKDOWN], [_OUR_SOURCES])


def _checks(state: NodeState) -> list[Check]:
    return [c for c in checks_for(state) if "preflight" in c.roles or c.name in _FORESEEN]


def needs(state: NodeState) -> list[Needs]:
    """Return what the probe must collect for `obstacles` to judge this node."""
    extra = [usage.NEEDS, _EXTRA_NEEDS, *([runtimes.NEEDS] if state.runtime else [])]
    return [*extra, *needs_of(state, _checks(state))]


def _with_cure(fault: Fault) -> str:
    cure = fault.subject != "probe" and (CURES.get(fault.subject) or CURES.get(fault.check))
    return f"{fault.detail}. {cure}" if cure else fault.detail


def obstacles(state: NodeState, facts: Facts, roles: Collection[str], *, reboot: bool) -> list[str]:
    """Return why these roles must not run on the node. `disk_obstacles` judges the disks' data."""
    return list(_obstacles(state, facts, roles, reboot))


def _obstacles(
    state: NodeState, facts: Facts, roles: Collection[str], reboot: bool
) -> Iterator[str]:
    for check in _checks(state):
        if not (faults := check.faults(state, facts)):
            continue
        if "preflight" in check.roles:
            yield from map(_with_cure, faults)
        elif check.name == "apt-sources" and not facts.targets(_OUR_SOURCES):
            yield f"{faults[0].found} Correct the machine's own sources under /etc/apt"
        elif check.name == "kernel-arguments" and "base" in roles and not reboot:
            yield from _kernel_obstacles(state, facts, faults)
        elif "rdma" in roles:
            yield from _rdma_obstacles(check.name, state, facts, faults, reboot=reboot)
    if state.runtime and "containerd" in roles:
        yield from runtimes.obstacles(facts)
    if state.cache and "cache_disks" in roles:
        try:
            if shortfall := disks.choose(state.cache, facts).shortfall:
                yield f"cache disks: {shortfall}. Fit the disks, or correct the pool's 'cache'"
        except UnreadableError as error:
            yield f"cache disks: {error}"


def _kernel_obstacles(state: NodeState, facts: Facts, faults: list[Fault]) -> Iterator[str]:
    used = usage.usage(facts, state.role)
    if used.work and not used.brought_up:
        lacking = " ".join(fault.expected for fault in faults)
        yield (
            f"it needs a reboot for {lacking}, and it {used}. End that work, or pass --allow-reboot"
        )


def _rdma_obstacles(
    check: str, state: NodeState, facts: Facts, faults: list[Fault], *, reboot: bool
) -> Iterator[str]:
    if not (confirmed := [fault for fault in faults if fault.subject != "probe"]):
        return
    used = usage.usage(facts, state.role)
    # The firmware would keep a new mode for whichever boot comes next.
    if check == "rdma-mode" and used.in_service and not reboot:
        yield (
            f"it needs a reboot to put {confirmed[0].subject} in {confirmed[0].expected} mode, "
            f"and it {used}. Pass --allow-reboot"
        )
    elif check == "pcie-acs" and not used.brought_up and _acs_stays_on(facts):
        yield (
            "PCIe ACS is on, and a locked-down kernel keeps setpci from turning it off. "
            "Turn Secure Boot off, or set 'software.pcie_acs' to 'keep'"
        )


def _acs_stays_on(facts: Facts) -> bool:
    """Return whether a locked-down kernel keeps ACS on. A virtual machine is meant to keep it."""
    locked = "[none]" not in (facts.file(_LOCKDOWN) or "[none]")
    return locked and facts.output("virtual", (0, 1)).strip() == "none"


def disks_to_prepare(state: NodeState, facts: Facts) -> list[str]:
    """Return the cache disks, unless they are mounted as planned."""
    faults = [f for check in checks_for(state, "cache-mount") for f in check.faults(state, facts)]
    if not state.cache or all(fault.subject == "probe" for fault in faults):
        return []
    return list(disks.choose(state.cache, facts).paths)


def disk_obstacles(state: NodeState, facts: Facts, shell: Shell, *, wipe: bool) -> list[str]:
    """Return why the cache disks cannot be prepared, by the code with which the role judges."""
    if not (state.cache and (paths := disks_to_prepare(state, facts))):
        return []
    source = assets.locate("playbooks", "module_utils", "block_devices.py").read_text()
    call = f"print('\\n' + json.dumps(refusals({paths!r}, {state.cache.raid!r}, {wipe!r})))"
    output = shell("python3 -IS -", f"{source}\nimport json\n{call}\n")
    return list(json.loads(output.splitlines()[-1]))
