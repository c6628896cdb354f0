"""The other names by which a switch may announce a port over LLDP."""

from string import ascii_lowercase

from rackwright.plan.network.model import Network


def port_aliases(network: Network, level: int, name: str) -> tuple[str, ...]:
    """Return the other names by which a switch may announce a port.

    SONiC announces the front-panel name, which each platform spells in its own way. The spellings
    are those of NVIDIA's and Arista's port_config.ini, and of dynamic breakout.
    """
    if network.hardware.nos != "sonic":
        return ()
    for port in (port for port in network.ports(level) if port.name == name):
        number, width, part = port.number, len(port.lanes), port.part
        arista = f"Ethernet{number}/{part * width + 1}"
        if port.split == 1:
            usual = f"etp{number}", arista, f"Eth{number}"
        else:
            usual = f"etp{number}{ascii_lowercase[part]}", arista, f"Eth{number}/{part + 1}"
        return usual if port.alias is None or port.alias in usual else (port.alias, *usual)
    return ()
