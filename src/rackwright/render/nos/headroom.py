"""The buffer that a lossless port needs for what still arrives after it has sent a pause."""

from math import ceil

from rackwright.plan.network.switch_state import Interface, SwitchState

_PAUSE_QUANTA = {10: 67, 25: 80, 40: 118, 50: 147, 100: 394, 200: 453, 400: 905}
"""How long a port of up to this many Gb/s may take to obey a pause (IEEE 802.3, 31B.3.7)."""
_QUANTUM_BYTES = 64
_METRES_PER_NS = 0.198
_UNKNOWN_METRES = 100
_MAC_AND_PHY_BYTES = 820
_PIPELINE_NS = 120
_WORST_CELL_USE = {"spectrum": 2.0, "spectrum-2": 2.25, "spectrum-3": 2.25}
"""Bytes of buffer for each byte of the packets that fit its cells worst. Later ASICs need 3."""


def headroom(switch: SwitchState, interface: Interface) -> int:
    """Return a port's headroom in bytes, with the delays of NVIDIA's SONiC buffer model."""
    speed, mtu = interface.speed, switch.mtu
    slower = (quanta for limit, quanta in _PAUSE_QUANTA.items() if speed <= limit)
    response = next(slower, _PAUSE_QUANTA[400]) * _QUANTUM_BYTES
    round_trip_ns = 2 * (interface.metres or _UNKNOWN_METRES) / _METRES_PER_NS
    in_flight = (round_trip_ns + _PIPELINE_NS) * speed / 8 + response + _MAC_AND_PHY_BYTES + mtu
    # A port pauses once two frames wait, and a third may be on its way out.
    size = 3 * mtu + in_flight * _WORST_CELL_USE.get(switch.model.asic or "", 3.0)
    is_spectrum = (switch.model.asic or "spectrum").startswith("spectrum")
    # Spectrum splits the buffer of an eight-lane port in two.
    return ceil(size / 1024) * 1024 * (2 if is_spectrum and len(interface.port.lanes) == 8 else 1)
