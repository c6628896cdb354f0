"""Cumulus Linux, through NVUE."""

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell, System
from rackwright.render.nos.cumulus import config, push, revision, status, zero_touch
from rackwright.render.nos.cumulus.health import CumulusInspector
from rackwright.render.nos.cumulus.history import CumulusHistory
from rackwright.render.nos.status import Link, Session, kernel_links
from rackwright.render.nos.timed import TimedChange


class Cumulus(System):
    suffix = ".yaml"
    history = CumulusHistory()
    inspector = CumulusInspector
    administrator = "cumulus"
    dhcp_option = 239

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
        return revision.pending(shell)

    def is_blank(self, shell: Shell) -> bool:
        return push.is_blank(shell)


SYSTEM = Cumulus()
