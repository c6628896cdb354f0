"""Takes a switch's secrets from the environment, and keeps them out of what is shown."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from rackwright.core.errors import BadInputError, Problem
from rackwright.plan.network.switch_settings import SecretKind
from rackwright.plan.network.switch_state import SwitchState
from rackwright.spec.switches import PASSWORD_HASH

_FORMS: dict[SecretKind, tuple[str, str]] = {
    "hash": (PASSWORD_HASH, "a hash from 'openssl passwd -6'"),
    "key": (r"""(?!.*["'\\#,])[!-~]{1,63}""", "up to 63 characters, without spaces or \"'\\#,"),
    "snmp": (
        r"""(?!.*["'\\#,@:?!|;<>])[!-~]{8,64}""",
        "8 to 64 characters, without spaces or \"'\\#,@:?!|;<>",
    ),
}
"""What every switch system takes, and none reads as syntax."""


def with_secrets(switches: Iterable[SwitchState]) -> list[SwitchState]:
    """Return the switches with their secrets filled in from the environment.

    If any secret is missing they are all refused, before a switch is contacted.
    """
    filled, problems = [], []
    for switch in switches:
        users = switch.settings.users
        values = {str(user.hash_name): user.password_hash for user in users if user.password_hash}
        for variable, kind in switch.settings.variables():
            value = values[variable] = os.environ.get(variable, "")
            pattern, form = _FORMS[kind]
            if not re.fullmatch(pattern, value):
                message = "holds a value that a switch would refuse" if value else "is not set"
                problems.append(Problem(f"${variable}", 0, "", message, f"export it as {form}"))
        filled.append(replace(switch, settings=replace(switch.settings, secrets=values)))
    if problems:
        raise BadInputError(problems)
    return filled


def hide(text: str, switch: SwitchState) -> str:
    """Replace the switch's own secrets, and any password hash."""
    for secret in sorted(switch.settings.secrets.values(), key=len, reverse=True):
        text = text.replace(secret, "(hidden)")
    return re.sub(r"\$(?:[156y]|2[aby])\$[\w./=$]+", "(hidden)", text)
