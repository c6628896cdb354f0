"""SONiC, through its config_db."""

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell, System, guard
from rackwright.render.nos.sonic import config, push, status, zero_touch
from rackwright.render.nos.sonic.health import SonicInspector
from rackwright.render.nos.sonic.history import SonicHistory
from rackwright.render.nos.status import Link, Session
from rackwright.render.nos.timed import TimedChange


class Sonic(System):
    suffix = ".json"
    history = SonicHistory()
    inspector = SonicInspector
    administrator = "admin"
    lldp_command = "docker exec lldp lldpctl -f json"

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
        return status.links(shell)

    def diff(self, switch: SwitchState, shell: Shell) -> str:
        return push.diff(switch, shell)

    def stage(self, switch: SwitchState, shell: Shell) -> TimedChange:
        return push.stage(switch, shell)

    def pending(self, shell: Shell) -> TimedChange | None:
        return guard.pending(shell)

    def is_blank(self, shell: Shell) -> bool:
        return push.is_blank(shell)


SYSTEM = Sonic()
