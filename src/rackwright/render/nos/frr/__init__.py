"""FRR on a Linux switch (switchdev). FRR routes; a script sets up what is the kernel's."""

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell, System, guard
from rackwright.render.nos.frr import config, push, status, zero_touch
from rackwright.render.nos.frr.health import FrrInspector
from rackwright.render.nos.frr.history import FrrHistory
from rackwright.render.nos.frr.root import AS_ROOT
from rackwright.render.nos.status import Link, Session, kernel_links
from rackwright.render.nos.timed import TimedChange


class Frr(System):
    suffix = ".conf"
    history = FrrHistory()
    inspector = FrrInspector
    has_factory_password = False
    administrator = "root"
    lldp_command = f"{AS_ROOT}lldpctl -f json"

    def config(self, switch: SwitchState) -> str:
        return config.config(switch)

    def zero_touch(self, switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
        return zero_touch.files(switch, url, key)

    def version(self, shell: Shell) -> str:
        return status.version(shell)

    def sessions(self, shell: Shell) -> list[Session]:
        return status.sessions(shell)

    def hold_time(self, shell: Shell) -> int:
        return status.hold_time(shell)

    def links(self, shell: Shell) -> list[Link]:
        return kernel_links(shell)

    def diff(self, switch: SwitchState, shell: Shell) -> str:
        return push.diff(switch, shell)

    def stage(self, switch: SwitchState, shell: Shell) -> TimedChange:
        return push.stage(switch, shell)

    def pending(self, shell: Shell) -> TimedChange | None:
        return guard.pending(shell)

    def is_blank(self, shell: Shell) -> bool:
        return push.is_blank(shell)


SYSTEM = Frr()
