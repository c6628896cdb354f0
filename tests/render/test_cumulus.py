"""What a Cumulus Linux switch is told. `make test-validators` checks the spelling."""

from dataclasses import replace

import pytest

from rackwright.core.errors import BadInputError
from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.cumulus.config import tree

from support import ROCE, cluster, fleet, gpus, planned


def states(compute=None, pools=None):
    return list(switch_states(planned(pools or {"gpu": gpus(20)}, ROCE | (compute or {}))))


def adaptive(state):
    settings = tree(state)
    ports = {name for name, port in settings["interface"].items() if "router" in port}
    assert ("adaptive-routing" in settings["router"]) == bool(ports)
    return ports


@pytest.mark.parametrize("version", ["5.9", "5.15.1", "5.19"])
def test_qos_says_enable_in_every_release(version):
    settings = tree(replace(states()[0], nos_version=version))
    assert (
        settings["qos"]["congestion-control"]["default-global"]["traffic-class"]["3"]["ecn"]
        == "enable"
    )
    assert settings["interface"]["swp1s0"]["qos"] == {"pfc-watchdog": {"state": "enable"}}


@pytest.mark.parametrize("version", ["4.4.5", "5.8", "6.0"])
def test_a_release_that_is_not_supported_is_refused(version):
    with pytest.raises(BadInputError, match=f"leaf-001: Cumulus Linux {version} is not supported"):
        tree(replace(states()[0], nos_version=version))


def test_nothing_is_rendered_for_such_a_release(rackwright, spec, tmp_path):
    path = spec(fleet(cluster({"gpu": gpus(2)}, ROCE | {"nos_version": "5.8"})))
    assert "run 5.9 or a later 5.x" in rackwright("render", path, "--out=out", expect=2).err
    assert not (tmp_path / "out").exists()


def test_links_negotiate_before_5_14_too():
    state = next(state for state in states() if state.model.cage == "rj45")
    link = tree(replace(state, nos_version="5.13"))["interface"]["swp1"]["link"]
    assert (link["speed"], link["auto-negotiate"]) == ("1G", "on")


def test_headroom_covers_the_longest_cable_and_roce_has_most_of_the_buffer():
    leaf = states()[0]
    assert all(interface.metres for interface in leaf.interfaces)
    leaf.interfaces[3] = leaf.interfaces[3]._replace(metres=150.5)
    qos = tree(leaf)["qos"]
    assert qos["pfc"]["default-global"]["cable-length"] == 151
    assert qos["traffic-pool"] == {
        "default-lossy": {"memory-percent": 10},
        "roce-lossless": {"memory-percent": 90},
    }


def test_a_tunnel_keeps_the_dscp():
    vxlan = tree(states(pools={"gpu": gpus(20), "secret": gpus(4, isolate=True)})[0])["nve"][
        "vxlan"
    ]
    assert vxlan["encapsulation"] == {"dscp": {"action": "copy"}}
    assert vxlan["decapsulation"] == {"dscp": {"action": "preserve"}}


def test_spectrum_4_routes_adaptively_between_switches():
    for state in states():
        between = {link.name for link in state.with_role("fabric")}
        assert between
        assert adaptive(state) == (between if state.qos else set())


@pytest.mark.parametrize(
    "compute", [{"adaptive_routing": False}, {"switch": "sn4700"}, {"uplink_speed": "800G"}]
)
def test_routing_stays_static_where_it_must(compute):
    assert not any(map(adaptive, states(compute)))
