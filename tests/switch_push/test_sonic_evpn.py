"""The unit that announces an isolated pool's routes comes and goes with the config_db."""

import pytest

from support import gpus

LEAF = "a-compute-leaf-001"
ONE = f"--limit={LEAF}"


@pytest.fixture
def fabric(fabric_of):
    return fabric_of("sonic", {"gpu": gpus(4, isolate=True)})


def unit(fabric):
    return fabric[LEAF].root / "etc/systemd/system/rackwright-evpn.service"


def test_a_lost_unit_is_drift_and_going_back_removes_it(fabric):
    kept = fabric.push(ONE)["kept"]
    assert "advertise ipv4 unicast" in unit(fabric).read_text()
    fabric.run(ONE)
    unit(fabric).unlink()
    assert "rackwright-evpn.service" in str(fabric.run(ONE, expect=1))
    fabric.push(ONE)
    assert unit(fabric).exists()
    fabric.push(ONE, "--restore", kept, "--allow-outage")
    assert not unit(fabric).exists()


def test_a_change_that_is_rolled_back_takes_its_unit_along(fabric):
    fabric[LEAF].add_route()
    fabric[LEAF].route_carries = "management"
    assert fabric.push(ONE, expect=1)["failed"][LEAF].startswith("rolled back")
    assert "systemctl enable rackwright-evpn.service" in fabric[LEAF].programs_run
    assert not unit(fabric).exists()
