"""The start-up configuration that a new EOS switch fetches."""

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos.eos.config import config
from rackwright.render.nos.first_boot import account_of, with_account, without_secrets


def files(switch: SwitchState, url: str | None, key: str | None) -> dict[str, str]:
    """Return a new switch's start-up configuration, by its file's name.

    The factory's admin has no password at all. Here it gets the given one, or is locked.
    """
    switch = without_secrets(switch)
    admin = account_of(switch, "admin")
    keys = tuple(dict.fromkeys([key, *admin.keys] if key else admin.keys))[:2]
    text = config(with_account(switch, admin._replace(keys=keys)))
    return {f"{switch.name}.cfg": f"{text}!\naaa authorization exec default local\nend\n"}
