"""A SONiC switch's earlier configurations, each a whole config_db."""

from rackwright.render.nos import Shell
from rackwright.render.nos.guard import KEPT, as_root, kept_listing
from rackwright.render.nos.sonic.config import Tables
from rackwright.render.nos.sonic.replacement import READ, difference, guarded, parse
from rackwright.render.nos.timed import History, TimedChange


class SonicHistory(History):
    def keep(self, name: str, shell: Shell) -> None:
        steps = ["umask 077", f"mkdir -p {KEPT}", f"cd {KEPT}", f"{READ} >draft"]
        as_root(shell, "\n".join([*steps, f"mv draft {name}.json"]))

    def listing(self, shell: Shell) -> str:
        return kept_listing(shell)

    def diff(self, name: str, shell: Shell) -> str:
        return difference(*_current_and_kept(name, shell))

    def stage(self, name: str, shell: Shell) -> TimedChange:
        return guarded(shell, *_current_and_kept(name, shell), marks={})


def _current_and_kept(name: str, shell: Shell) -> tuple[Tables, Tables]:
    return parse(shell(READ)), parse(as_root(shell, f"cat {KEPT}/{name}.json"))
