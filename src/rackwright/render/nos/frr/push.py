"""Compares a Linux switch with its configuration, and changes it."""

import re

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell, accounts, text_diff
from rackwright.render.nos.frr import management, settings
from rackwright.render.nos.frr.config import config, ports
from rackwright.render.nos.frr.history import RELOAD, guarded, running_diff
from rackwright.render.nos.frr.owned import CONFIG, PORTS
from rackwright.render.nos.frr.root import AS_ROOT
from rackwright.render.nos.frr.zero_touch import installer
from rackwright.render.nos.timed import TimedChange


def diff(switch: SwitchState, shell: Shell) -> str:
    """Return how the switch's files, routing, ports and users differ from the plan."""

    def read(path: str) -> str:
        return shell(f"{AS_ROOT}cat {path} 2>/dev/null || true")

    ours = config(switch)
    parts = [
        text_diff(CONFIG, read(CONFIG).partition(management.HEADING)[0], ours),
        text_diff(PORTS, read(PORTS), ports(switch)),
    ]
    routing = ours + management.site_lines(switch, shell)
    test = f'cat >"$1" && {RELOAD} --test --log-level error "$1"; e=$?; rm "$1"; exit $e'
    running = shell(f"{AS_ROOT}sh -c 'set -- $(mktemp); {test}'", routing)
    parts += [running_diff(running), _link_diff(switch, shell)]
    parts += [settings.diff(switch, shell), accounts.diff(switch.settings, shell)]
    return "\n".join(part for part in parts if part)


def _link_diff(switch: SwitchState, shell: Shell) -> str:
    listing = shell("ip -oneline link")
    current = {
        match[1]: f"mtu {match[3]} {'up' if 'UP' in match[2].split(',') else 'down'}"
        for match in re.finditer(r"^\d+: ([^:@]+)\S* <(\S*)> mtu (\d+)", listing, re.MULTILINE)
    }
    names = [interface.name for interface in switch.interfaces]
    return text_diff(
        "ports",
        "\n".join(f"{name} {current.get(name, 'is missing')}" for name in names),
        "\n".join(f"{name} mtu {switch.mtu} up" for name in names),
    )


def stage(switch: SwitchState, shell: Shell) -> TimedChange:
    """Return the change that installs the configuration, and the users once it is confirmed."""
    apply = installer(switch, site=management.site_lines(switch, shell))
    return guarded(shell, apply, save=accounts.script(switch.settings))


def is_blank(shell: Shell) -> bool:
    """Return whether the switch neither routes nor bridges, and only one port has an address.

    That one is the management port.
    """
    config = shell(f"{AS_ROOT}cat {CONFIG} 2>/dev/null || true")
    links = shell("ip -oneline link show type bridge_slave")
    addresses = shell("ip -oneline -4 address show scope global").splitlines()
    routes = re.search(r"^(router|interface|ip route|ipv6 route) ", config, re.MULTILINE)
    return not (routes or links.strip() or addresses[1:])
