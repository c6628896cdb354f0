"""Arista EOS's configuration."""

from rackwright.plan.network.ports import Port
from rackwright.plan.network.switch_state import BGP_HOLD, BGP_KEEPALIVE, PEER_VLAN, SwitchState
from rackwright.render.jinja import fill
from rackwright.render.nos.eos.settings import Management
from rackwright.render.nos.headroom import headroom

MAX_MTU = 9214
_MOST_LANES = {50: 2, 100: 4, 200: 4, 400: 8, 800: 8, 1600: 8}
"""Of the speeds that EOS spells with a number of lanes."""


def config(switch: SwitchState, running: str | None = None) -> str:
    """Return a switch's configuration.

    Without a `running` one, it is the whole of a new switch's.
    """
    return fill(
        "switches/eos.cfg.j2",
        s=switch,
        mtu=min(switch.mtu, MAX_MTU),
        ports=_ports(switch),
        spare_ports=[(port.name, _speed(port, speed)) for port, speed in switch.spare_ports],
        headroom=_headroom(switch),
        management=Management(switch, running).lines(),
        peer_vlan=PEER_VLAN,
        keepalive=BGP_KEEPALIVE,
        hold=BGP_HOLD,
    )


def _speed(port: Port, speed: int) -> str:
    if speed in _MOST_LANES:
        return f"{speed}g-{min(len(port.lanes), _MOST_LANES[speed])}"
    return "auto" if speed == 1 else f"{speed}g"


def _headroom(switch: SwitchState) -> int | None:
    """Return the headroom in bytes that the neediest port takes, or None if there is none to set.

    One size serves every port of a Trident or a Tomahawk. Other ASICs lack the setting.
    """
    if not switch.qos or not (switch.model.asic or "").startswith(("trident", "tomahawk")):
        return None
    links = {(link.speed, link.metres): link for link in switch.interfaces}
    return max((headroom(switch, link) for link in links.values()), default=None)


def _ports(switch: SwitchState) -> list[tuple[object, ...]]:
    """Return each port as a flat tuple, since Jinja's look-ups slow a large render down."""
    return [
        (
            i.name,
            i.description,
            _speed(i.port, i.speed),
            i.role == "peer",
            i.address,
            i.vlan,
            i.bond,
            i.vrf,
        )
        for i in switch.interfaces
    ]
