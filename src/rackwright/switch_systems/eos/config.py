"""Arista EOS's configuration."""

from rackwright.plan.switch_state import PEER_VLAN, Interface, SwitchState
from rackwright.render.jinja import fill

MAX_MTU = 9214


def config(switch: SwitchState) -> str:
    mtu = min(switch.mtu, MAX_MTU)
    return fill("switches/eos.cfg.j2", s=switch, mtu=mtu, ports=_ports(switch), peer_vlan=PEER_VLAN)


def _speed(interface: Interface) -> str:
    if interface.speed < 40:
        return "auto" if interface.speed == 1 else f"forced {interface.speed}gfull"
    return f"{interface.speed}g-{min(len(interface.port.lanes), max(interface.speed // 25, 2))}"


def _ports(switch: SwitchState) -> list[tuple[object, ...]]:
    """Flat, because Jinja's attribute look-ups are most of the time of a large render."""
    return [
        (i.name, i.description, _speed(i), i.role == "peer", i.address, i.vlan, i.bond, i.vrf)
        for i in switch.interfaces
    ]
