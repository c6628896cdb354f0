"""An EOS switch's earlier configurations, on its flash beside the start-up configuration."""

from rackwright.render.nos import Shell
from rackwright.render.nos.eos.session import TimedSession, difference, run
from rackwright.render.nos.timed import History, TimedChange

_PREFIX = "rackwright-"


class EosHistory(History):
    def keep(self, name: str, shell: Shell) -> None:
        run(shell, f"copy running-config flash:{_PREFIX}{name}")

    def listing(self, shell: Shell) -> str:
        return "\n".join(word for word in run(shell, "dir flash:").split() if _PREFIX in word)

    def diff(self, name: str, shell: Shell) -> str:
        return difference(shell, _commands(name))

    def stage(self, name: str, shell: Shell) -> TimedChange:
        return TimedSession(shell, _commands(name))


def _commands(name: str) -> list[str]:
    return ["rollback clean-config", f"copy flash:{_PREFIX}{name} session-config"]
