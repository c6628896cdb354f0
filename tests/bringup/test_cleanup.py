"""Which roles no longer apply to a node. tests/validators/test_cleanup_role.py removes them."""

import pytest

from rackwright.operations.bringup import applied_state, cleanup
from rackwright.render.roles import ROLES, UNRECORDED

ADDRESS = "2: eth0    inet 10.0.0.5/24 brd 10.0.0.255 scope global eth0"


def test_every_role_that_can_stop_applying_is_removed_or_reported():
    assert {*cleanup.REMOVED, *cleanup.LEFT} == ROLES.keys() - UNRECORDED - {"base"}


def test_a_role_is_found_by_the_ledger_or_by_its_files():
    paths = [f"{applied_state.FOLDER}/{role}.seen" for role in ("base", "nccl", "cache_disks")]
    paths += [f"{cleanup.FILES}/{role}.json" for role in ("health_agent", "nvidia_driver")]
    found = cleanup.find("\n".join(paths), ["base", "nccl"], {})
    assert found.roles == ("cache_disks", "health_agent")
    assert "mounted and with their data" in found.left[0]
    assert not cleanup.find("\n".join(paths), ROLES, {})


@pytest.mark.parametrize(
    ("servers", "addresses", "former"),
    [
        ({"a": None}, ADDRESS, ("a",)),
        ({"a": "10.0.0.6"}, ADDRESS, ("a",)),
        ({"a": "10.0.0.5"}, ADDRESS, ()),
        ({"a": "10.0.0.6"}, "", ()),
        ({"b": None}, ADDRESS, ()),
    ],
)
def test_a_boot_server_goes_only_where_the_spec_has_it_elsewhere(servers, addresses, former):
    output = f"{cleanup.FILES}/boot_server-a.json\n{addresses}"
    assert cleanup.find(output, ROLES, servers).boot_clusters == former
