"""A Cumulus Linux switch's earlier configurations, in the home of the user who pushes."""

from rackwright.render.nos import Shell
from rackwright.render.nos.cumulus.revision import Edit, difference, staged
from rackwright.render.nos.timed import History, TimedChange

_KEPT = '"$HOME"/.rackwright/kept'
_STARTUP = "/etc/nvue.d/startup.yaml"


class CumulusHistory(History):
    def keep(self, name: str, shell: Shell) -> None:
        # `nv config show` prints an asterisk for each secret, so its output cannot be restored.
        read = f"{{ cat {_STARTUP} 2>/dev/null || sudo -n cat {_STARTUP}; }}"
        steps = ["nv config save", "umask 077", f"mkdir -p {_KEPT}", f"cd {_KEPT}"]
        shell(" && ".join([*steps, f"{read} >draft", f"mv draft {name}.yaml"]))

    def listing(self, shell: Shell) -> str:
        return shell(f"[ ! -d {_KEPT} ] || ls {_KEPT}")

    def diff(self, name: str, shell: Shell) -> str:
        return difference(shell, _edits(name))

    def stage(self, name: str, shell: Shell) -> TimedChange:
        return staged(shell, _edits(name))


def _edits(name: str) -> list[Edit]:
    return [Edit(f"nv config replace {_KEPT}/{name}.yaml")]
