"""Local users on SONiC and plain Linux, where they are in no configuration that a rollback keeps.

They are changed once the rest is confirmed, and the accounts that we log in to lose no key.
"""

import shlex

from rackwright.plan.network.switch_settings import Account, Settings
from rackwright.render.jinja import fill
from rackwright.render.nos import Shell
from rackwright.render.nos.guard import as_root


def script(settings: Settings, *, apply: bool = True) -> str:
    """Return a script that sets the switch's users up, or an empty string if there are none.

    Without `apply`, the script only prints what it would change.
    """
    calls = [_call(user, settings.hash_of(user)) for user in settings.users]
    calls += [f"absent {name}" for name in settings.absent_users]
    return fill("switches/accounts.sh.j2", calls=calls, apply=apply) if calls else ""


def _call(user: Account, password_hash: str | None) -> str:
    keys = "\n".join(" ".join([*key.split()[:2], "rackwright"]) for key in user.keys)
    is_admin, is_needed = ("yes" if flag else "no" for flag in (user.is_admin, user.is_needed))
    return shlex.join(["account", user.name, is_admin, password_hash or "", keys, is_needed])


def diff(settings: Settings, shell: Shell) -> str:
    """Return how the switch's users differ from the spec's, or an empty string."""
    check = script(settings, apply=False)
    output = check and as_root(shell, check).strip()
    return f"--- users\n{output}" if output else ""
