"""The script that a new Cumulus Linux switch fetches and runs."""

from dataclasses import replace

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.render.nos.cumulus import settings
from rackwright.render.nos.cumulus.config import document, tree
from rackwright.render.nos.cumulus.dialect import Dialect, Tree
from rackwright.render.nos.cumulus.owned import unset
from rackwright.render.nos.first_boot import account_of, without_secrets
from rackwright.render.nos.trees import combined, nested

_ADMINISTRATOR = "cumulus"
_UNKNOWN = "@UNKNOWN@"
"""The script puts a hash of its own making in this place."""
_SPELLINGS = (15, 14, 13, 9)
"""Each 5.x from which a setting that needs no secret is spelled in a new way."""


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    """Return the script that gives a new switch its logins and configuration, by file name."""
    switch = without_secrets(switch)
    factory = account_of(switch, _ADMINISTRATOR)
    users = {u.name: settings.account(u, u.first_hash) for u in switch.settings.users}
    users.pop("root", None)
    # Under a name of its own, this key outlasts any change to the spec's users.
    first = factory._replace(keys=(key,) if key else ())
    given = settings.account(first, factory.first_hash or _UNKNOWN, "zero-touch-")
    users = combined(users, {_ADMINISTRATOR: given})
    script = fill(
        "ztp/cumulus.sh.j2",
        logins=document(set=nested("system aaa user", users)),
        needs_password=not factory.first_hash,
        unknown=_UNKNOWN,
        administrators=[name for name, user in users.items() if user["role"] == "system-admin"],
        releases={_patches(switch, minor): minor for minor in _SPELLINGS},
    )
    return {f"{switch.name}.sh": script}


def _patches(switch: SwitchState, minor: int) -> tuple[str, str]:
    """Return the patches that unset and set the configuration in release 5.`minor`.

    A new switch may run any release, so its script has the patches of each and chooses.
    """
    switch = replace(switch, nos_version=f"5.{minor}")
    cleared = combined(unset(switch, {}), _dhcp(switch))
    return document(unset=cleared), document(set=tree(switch))


def _dhcp(switch: SwitchState) -> Tree:
    """Return the factory's DHCP setting of eth0, to be unset if the plan gives it an address."""
    path = "ipv4 dhcp-client" if Dialect.of(switch).new else "ip address dhcp"
    setting: Tree = nested(f"interface eth0 {path}", None)
    return setting if switch.management else {}
