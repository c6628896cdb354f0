"""The parsers behind `verify` for switches, on other people's output."""

import json

import pytest
from whole_switch import switch

from rackwright.switch_systems import ethtool
from rackwright.switch_systems.cumulus import health as cumulus
from rackwright.switch_systems.eos.health import EosInspector
from rackwright.switch_systems.frr import health as linux
from rackwright.switch_systems.health import Reading
from rackwright.switch_systems.sonic import health as sonic

from support import reference


def captured(name):
    return (reference("").parent / "switches/captures" / name).read_text()


@pytest.fixture(scope="module")
def arista():
    leaf = switch("eos")

    def ask(file, question, port=None):
        inspector = EosInspector(leaf, lambda command, stdin="": captured(f"eos/{file}.json"))
        first = leaf.interfaces[0]
        ports = [first._replace(port=first.port._replace(name=port))] if port else []
        return getattr(inspector, question)(*ports)

    return ask


def test_eos_error_correction(arista):
    found = [arista("error-correction", "fec", f"Ethernet{n}/1") for n in (49, 50, 54)]
    assert found == ["rs", "fc", "none"]


def test_eos_optics(arista):
    readings = {r.name: r for r in arista("dom-no-light", "optics", "Ethernet49/1")}
    assert len(readings) == 10
    assert readings["temperature"] == Reading("temperature", 35.25390625, "C", (15, 60))
    assert readings["receive power of lane 4"].value == -30
    assert arista("dom-no-light", "optics", "Ethernet50/1") == []


def test_eos_fans_and_supplies(arista):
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


def test_lm_sensors():
    supply, tray = captured("linux/sensors-sn2700-supply.txt"), captured("linux/sensors-vx.txt")
    assert linux.supplies(supply + tray) == {"dps460-i2c-10-59": "ok"}
    assert list(linux.fans(supply + tray).values()) == ["ok"] * 9


def test_cumulus():
    roce, sensors = (
        cumulus.operational(captured("cumulus/qos-roce.txt")),
        captured("cumulus/smonctl.txt"),
    )
    assert (roce["enable"], cumulus.paused(roce)) == ("", [3])
    assert cumulus.marking(roce) == pytest.approx((150_000, 1_500_000), rel=0.001)
    assert list(cumulus.units(sensors, cumulus.FANS).values()) == ["ok"] * 8
    assert cumulus.units(sensors, cumulus.SUPPLIES) == {"PSU1": "ok", "PSU2": "ok"}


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
