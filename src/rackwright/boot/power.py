"""One power action on many nodes. A BMC that fails does not stop the rest."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from rackwright.boot.redfish import Bmc, require_password
from rackwright.errors import StepFailedError
from rackwright.plan import Node, Plan
from rackwright.project import Project

ACTIONS = ("status", "on", "off", "cycle", "cap", "boot-network", "boot-disk")
_PARALLEL = 16


@dataclass(frozen=True)
class Powered:
    node: str
    power: str = "unknown"
    """Before the action."""
    boot: str = ""
    changed: bool = False
    error: str | None = None


def power(
    project: Project,
    plan: Plan,
    nodes: Sequence[Node],
    action: str,
    *,
    allow_reboot: bool = False,
    dry_run: bool = False,
) -> list[Powered]:
    def act(node: Node) -> Powered:
        cluster = plan.clusters[node.cluster]
        try:
            bmc = Bmc(project, cluster, node)
            state, boot = bmc.power(), bmc.boots_from()
            if action in ("off", "cycle") and state != "off" and not allow_reboot:
                return Powered(node.name, state, boot, error="it is on; pass --allow-reboot")
            if action == "cap":
                watts = cluster.spec.pools[node.pool].power_cap
                return Powered(
                    node.name, state, boot, bool(watts and bmc.cap(watts, dry_run=dry_run))
                )
            steps: dict[str, Callable[[], None]] = {
                "on": lambda: bmc.reset("On"),
                "off": lambda: bmc.reset("ForceOff"),
                "cycle": bmc.restart,
                "boot-network": lambda: bmc.boot_from("Pxe"),
                "boot-disk": lambda: bmc.boot_from("Hdd"),
            }
            needed = action in steps and action != state and (action, boot) != ("boot-disk", "Hdd")
            if needed and not dry_run:
                steps[action]()
        except StepFailedError as error:
            return Powered(node.name, error=str(error))
        return Powered(node.name, state, boot, needed)

    for name in {node.cluster for node in nodes}:
        require_password(plan.clusters[name])
    with ThreadPoolExecutor(_PARALLEL) as pool:
        return list(pool.map(act, nodes))
