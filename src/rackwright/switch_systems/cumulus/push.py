"""Compares a Cumulus Linux switch with its configuration, and changes it."""

import re

from rackwright.plan.switch_state import SwitchState
from rackwright.switch_systems import Shell
from rackwright.switch_systems.cumulus.config import document, tree
from rackwright.switch_systems.cumulus.owned import unset

_STAGE = 'f=$(mktemp --suffix=.yaml) && cat >"$f" && nv config detach && nv config patch "$f"'


def patch(switch: SwitchState) -> str:
    return document(unset=unset(switch, {}), set=tree(switch))


def diff(switch: SwitchState, shell: Shell) -> str:
    command = f'{_STAGE} >&2 && nv config diff; e=$?; nv config detach >&2; rm "$f"; exit $e'
    found = shell(command, patch(switch)).strip()
    return "" if found in ("[]", "{}") else found


def apply(switch: SwitchState, shell: Shell) -> None:
    shell(f'{_STAGE} && rm "$f" && nv config apply -y && nv config save', patch(switch))


def is_blank(shell: Shell) -> bool:
    """Cumulus Linux starts with every front port disabled."""
    ports = re.findall(r"^\d+: swp\S+ <(\S*)>", shell("ip -oneline link"), re.MULTILINE)
    return bool(ports) and not any("UP" in flags.split(",") for flags in ports)
