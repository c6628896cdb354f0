"""The parsers behind `verify` for switches, on other people's output.

| Capture | Repository | Its folder there |
|---|---|---|
| `eos/` | napalm-automation/napalm | `test/eos/mocked_data/test_get_environment` |
| `linux/` | kellyjonbrazil/jc | `tests/fixtures/generic` |
| `sonic/` | sonic-net/sonic-utilities | `tests/mock_tables` |
"""

import json

import pytest
from whole_switch import switch

from rackwright.render.nos import ethtool
from rackwright.render.nos.eos.health import EosInspector
from rackwright.render.nos.health import Reading
from rackwright.render.nos.sonic import health as sonic

from support import reference


def captured(name):
    folder = reference("").parent / "switches/captures"
    if not folder.is_dir():
        pytest.skip("the reference folder has no switches/captures")
    return (folder / name).read_text()


def arista(file, question):
    inspector = EosInspector(switch("eos"), lambda command, stdin="": captured(f"eos/{file}.json"))
    return getattr(inspector, question)()


def test_eos_fans_and_supplies():
    assert arista("cooling-7010t", "fans") == {"fan 1/1": "ok", "fan 2/1": "ok"}
    assert arista("power-7010t", "supplies") == {"supply 1": "ok", "supply 2": "powerLoss"}
    assert any("PowerSupply" in name for name in arista("cooling-normal", "fans"))


def test_ethtool():
    assert [ethtool.speed(captured(f"linux/ethtool-default{n}.txt")) for n in (1, 2)] == [1, 40]
    assert ethtool.module(captured("linux/ethtool-module-info.txt")) == []
    readings = ethtool.module(captured("linux/ethtool-module-info-convert-units.txt"))
    assert [r[:2] for r in readings[:2]] == [("temperature", 34.99), ("voltage", 3.2995)]
    assert readings[2:] == [
        Reading("transmit power", -0.87, "dBm", (-7, 2)),
        Reading("receive power", -40, "dBm", (-13.3, 2)),
    ]


def test_sonic_state_of_a_real_switch():
    rows = sonic.rows(captured("sonic/state-db-t1.json"))
    supplies = {key: row for key, row in rows.items() if key.startswith("PSU_INFO|")}
    assert sonic.units(supplies) == {"PSU 1": "ok", "PSU 2": "ok"}
    copper = sonic.readings(rows["TRANSCEIVER_DOM_SENSOR|Ethernet0"], {})
    assert {reading.value for reading in copper} == {0, float("-inf")}


def test_sonic_rows_of_upstreams_own_tests():
    rows = json.loads(captured("sonic/state-db-mock.json"))
    fans = sonic.units({key: row for key, row in rows.items() if key.startswith("FAN_INFO|")})
    assert (fans["fan1"], fans["fan2"]) == ("ok", "failed")
    module = (rows[f"TRANSCEIVER_DOM_{table}|Ethernet0"] for table in ("SENSOR", "THRESHOLD"))
    readings = sonic.readings(*module)
    assert len(readings) == 6
    assert readings[2] == Reading("receive power of lane 1", 0.3802, "dBm", (-9.5001, 2.4))
