"""A Linux switch's headroom, beside what NVIDIA gives the same ASIC under SONiC."""

import pytest

from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.headroom import headroom

from support import ROCE, planned

# Gb/s, metres and xoff bytes, from the SN5600's pg_profile_lookup.ini in sonic-buildimage.
SN5600 = [
    (100, 5, 113_664),
    (200, 40, 157_696),
    (400, 5, 231_424),
    (400, 40, 283_648),
    (400, 300, 677_888),
    (800, 300, 1_150_976),
]


@pytest.fixture(scope="module")
def leaf():
    return next(switch_states(planned(4, ROCE | {"nos": "frr"})))


@pytest.mark.parametrize(("speed", "metres", "xoff"), SN5600)
def test_the_room_above_the_pause_threshold_is_nvidias_or_a_little_more(leaf, speed, metres, xoff):
    link = leaf.interfaces[0]._replace(speed=speed, metres=metres)
    assert xoff <= headroom(leaf, link) - 2 * leaf.mtu <= xoff * 1.1


def test_an_eight_lane_port_has_two_buffers_to_fill(leaf):
    link = leaf.interfaces[0]
    wide = link._replace(port=link.port._replace(lanes=range(8)))
    assert headroom(leaf, wide) == 2 * headroom(leaf, link)
