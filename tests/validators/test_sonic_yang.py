"""Every SONiC file, judged by SONiC's own YANG models."""

import json
import subprocess
from functools import cache

import pytest
from random_designs import example_switches, random_switches

from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.sonic import evpn
from rackwright.render.nos.sonic.config import config
from rackwright.render.nos.sonic.owned import merged

from simulated_sonic_factory import factory_db, with_buffers
from sonic_yang import mistakes
from support import ROCE, gpus, planned


@cache
def files(source):
    switches = random_switches("sonic") if source == "random" else example_switches("sonic")
    return [config(switch) for _, switch in switches]


@pytest.mark.parametrize("source", ["random", "examples"])
def test_the_models_accept_every_switch(source):
    assert files(source)
    assert mistakes(*map(json.loads, files(source))) == []


def test_the_random_designs_use_every_feature():
    used = "".join(files("random"))
    for word in ("MCLAG_DOMAIN", "VXLAN_TUNNEL", "BUFFER_PG", "dhcp_servers", "MGMT_PORT"):
        assert word in used
    for word in ('"subport": "4"', '"Ethernet1/1"', '"admin_status": "down"', '"asn"'):
        assert word in used


@pytest.mark.parametrize("prepare", [dict, with_buffers])
@pytest.mark.parametrize(
    ("model", "fabric"),
    [
        ("sn5600", {}),
        ("sn5600", {"speed": "200G"}),
        ("sn5600", {"breakout": False}),
        ("sn4700", {}),
    ],
)
def test_the_models_accept_what_a_push_makes_of_a_new_switch(model, fabric, prepare):
    leaf = next(switch_states(planned(3, ROCE | {"switch": model, "nos": "sonic"} | fabric)))
    assert mistakes(merged(leaf, prepare(factory_db(model)))) == []


def test_the_models_accept_a_push_to_the_other_platforms():
    fabric = ROCE | {"switch": "7060dx5-64s", "nos": "sonic", "speed": "200G"}
    plan = planned(3, fabric, fabrics={"management": {"switch": "sn3420", "nos": "sonic"}})
    plan_of_oob = planned(3, fabrics={"oob": {"nos": "sonic"}})
    pushed = []
    for cluster in (plan, plan_of_oob):
        models = {switch.name: switch.model for switch in cluster.switches}
        for state in switch_states(cluster):
            if state.nos == "sonic" and models[state.name] != "sn4600c":
                pushed.append(merged(state, with_buffers(factory_db(models[state.name]))))
    assert len(pushed) > 3
    assert mistakes(*pushed) == []


@pytest.fixture(scope="module")
def leaf():
    return next(
        switch_states(planned({"p": gpus(9, isolate=True)}, ROCE | {"nos": "sonic", "tiers": 2}))
    )


@pytest.mark.parametrize(
    ("table", "key", "row", "said"),
    [
        ("BGP_GLOBALS", "default", {"ebgp_requires_policy": "false"}, "ebgp_requires_policy"),
        ("BGP_GLOBALS_AF", "default|l2vpn_evpn", {"advertise-ipv4-unicast": "true"}, "advertise"),
        ("MGMT_PORT", "eth0", None, "eth0"),
        ("PORT", "Ethernet0", {"mtu": "9300"}, "9300"),
        ("PORT", "Ethernet0", {"lanes": "3,4"}, "lane 4 is used twice"),
        ("BUFFER_PG", "Ethernet1|3", {"profile": "NULL"}, "Ethernet1"),
        ("CABLE_LENGTH", "AZURE", {"Ethernet0": "2.5m"}, "length"),
        ("PFC_WD", "GLOBAL", {"POLL_INTERVAL": "3000"}, "POLL_INTERVAL"),
        ("BGP_NEIGHBOUR", "default|Ethernet0", {}, "no model"),
    ],
)
def test_a_planted_fault_is_found(leaf, table, key, row, said):
    sound, db = json.loads(config(leaf)), json.loads(config(leaf))
    if row is None:
        del db[table]
    else:
        db.setdefault(table, {}).setdefault(key, {}).update(row)
    assert said in "".join(mistakes(sound, db))


def test_systemd_accepts_the_evpn_unit(leaf, tmp_path):
    def complaints(text):
        path = tmp_path / "rackwright-evpn.service"
        path.write_text(text.replace("=vtysh", "=true"))
        said = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, check=False)
        return [line for line in said.stderr.decode().splitlines() if path.name in line]

    assert complaints(evpn.unit(leaf)) == []
    assert complaints(evpn.unit(leaf).replace("on-failure", "always"))
