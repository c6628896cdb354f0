"""The stages of `up`, in the order in which they run. A new one is a function and a row here."""

from collections.abc import Callable
from dataclasses import dataclass

from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import StageResult
from rackwright.operations.up.stages.backup import back_up
from rackwright.operations.up.stages.boot import boot_nodes
from rackwright.operations.up.stages.bringup import bring_up_nodes
from rackwright.operations.up.stages.cabling import compare_cables
from rackwright.operations.up.stages.design import check_design, write_lock
from rackwright.operations.up.stages.platform import await_platform, update_stacks
from rackwright.operations.up.stages.screen import screen_nodes
from rackwright.operations.up.stages.switches import push_switches
from rackwright.operations.up.stages.verify import verify_all
from rackwright.operations.up.stages.warm import warm_caches


@dataclass(frozen=True)
class Stage:
    run: Callable[[Context], StageResult]
    required: bool = False
    """`--skip` cannot leave it out."""
    resumable: bool = False
    """If it had finished when `up` was killed, the next run does not repeat it."""
    on_machines: bool = False
    """It needs the lock. A dry run goes on if it fails, since the machines may not be there yet."""
    logs_in: bool = False
    """The SSH key and the host keys that the spec names must exist before the run starts."""
    writes_state: bool = False
    """If it fails, the state folder may hold keys and resources that have no copy yet."""
    only_looks: bool = False
    """It judges what earlier stages have changed, so a dry run leaves it out."""


STAGES = {
    "check": Stage(check_design, required=True),
    "lock": Stage(write_lock, required=True),
    "switches": Stage(push_switches, resumable=True, on_machines=True, logs_in=True),
    "boot": Stage(boot_nodes, resumable=True, on_machines=True),
    "bringup": Stage(
        bring_up_nodes, resumable=True, on_machines=True, logs_in=True, writes_state=True
    ),
    "cabling": Stage(
        compare_cables,
        resumable=True,
        on_machines=True,
        logs_in=True,
        writes_state=True,
        only_looks=True,
    ),
    "pulumi": Stage(update_stacks, resumable=True, writes_state=True),
    "backup": Stage(back_up),
    "platform": Stage(await_platform, only_looks=True),
    "screen": Stage(screen_nodes, resumable=True),
    "warm": Stage(warm_caches, resumable=True),
    "verify": Stage(verify_all, logs_in=True, only_looks=True),
}
SKIPPABLE = tuple(name for name, stage in STAGES.items() if not stage.required)
