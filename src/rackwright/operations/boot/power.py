"""One power action on many nodes. A BMC that fails does not stop the rest."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

from rackwright.core.errors import StepFailedError
from rackwright.operations.boot.power_cap import SwitchedOffError
from rackwright.operations.boot.redfish import Bmc, require_password
from rackwright.plan import Node, Plan
from rackwright.project import Project

ACTIONS = ("status", "on", "off", "cycle", "cap", "boot-network", "boot-disk")
_BOOT_TARGETS: dict[str, Literal["Pxe", "Hdd"]] = {"boot-network": "Pxe", "boot-disk": "Hdd"}
_PARALLEL = 16


@dataclass(frozen=True)
class PowerResult:
    node: str
    power: str = "unknown"
    """The power state before the action."""
    boot: str = ""
    changed: bool = False
    error: str | None = None
    note: str = ""
    needs_power: bool = False
    """The action failed only because the node is off."""


def power(
    project: Project,
    plan: Plan,
    nodes: Sequence[Node],
    action: str,
    *,
    allow_reboot: bool = False,
    dry_run: bool = False,
) -> list[PowerResult]:
    """Perform one of `ACTIONS` on each node through its BMC, and return each node's result.

    Without `allow_reboot`, a node that is on is neither switched off nor cycled.
    """

    def act(node: Node) -> PowerResult:
        cluster = plan.clusters[node.cluster]
        state = PowerResult(node.name)
        try:
            bmc = Bmc(project, cluster, node)
            state = PowerResult(node.name, bmc.power(), bmc.boots_from())
            if action in ("off", "cycle") and state.power != "off" and not allow_reboot:
                return replace(state, error="it is on; pass --allow-reboot")
            if action == "cap":
                watts = cluster.spec.pools[node.pool].power_cap
                changed = bool(watts and bmc.cap(watts, dry_run=dry_run))
            elif action in _BOOT_TARGETS:
                changed = bmc.boot_from(_BOOT_TARGETS[action], dry_run=dry_run)
            else:
                changed = action not in ("status", state.power)
                if changed and not dry_run:
                    _switch(bmc, action)
        except StepFailedError as error:
            return replace(state, error=str(error), needs_power=isinstance(error, SwitchedOffError))
        return replace(state, changed=changed, note="; ".join(dict.fromkeys(bmc.notes)))

    for name in {node.cluster for node in nodes}:
        require_password(plan.clusters[name])
    with ThreadPoolExecutor(_PARALLEL) as pool:
        return list(pool.map(act, nodes))


def _switch(bmc: Bmc, action: str) -> None:
    if action == "cycle":
        bmc.restart()
    else:
        bmc.reset({"on": "On", "off": "ForceOff"}[action])
