"""A switch's settings, judged by NVUE's schemas, SONiC's YANG models and Arista's AVD."""

import json
import re
from dataclasses import replace

import pytest
from pyavd._utils.password_utils.password import tacacs_decrypt
from whole_switch import KEY, SERVERS, SETTINGS, WITH_RADIUS, switch, with_values

from rackwright.render.nos import system_for
from rackwright.render.nos.cumulus.dialect import VERSIONS
from rackwright.render.nos.eos.settings import type_7

import eos_schema
import nvue_schema
import sonic_yang


def variants(nos, monkeypatch):
    """With each login protocol, in a VRF and out of one, as rendered and as pushed."""
    # AVD's model has no port for a login server.
    radius = WITH_RADIUS | ({"radius": SERVERS} if nos == "eos" else {})
    rendered = [
        switch(nos, SETTINGS | {"management_vrf": "MGMT"}, "management-access"),
        switch(nos, radius | {"management_vrf": "MGMT"}, "management-aggregation"),
        switch(nos, SETTINGS, "oob-access"),
        switch(nos, radius | {"management_vrf": "default"}, "management-access"),
    ]
    return [*rendered, with_values(rendered[0], monkeypatch)]


@pytest.mark.parametrize("version", VERSIONS)
def test_nvue_takes_them_in_every_release(monkeypatch, version):
    for state in variants("cumulus", monkeypatch):
        text = system_for("cumulus").config(replace(state, nos_version=version))
        tree = nvue_schema.settings_of(text)
        assert nvue_schema.mistakes(tree, version) == []
    tree["system"]["aaa"]["tacacs"]["servers"] = {}
    assert nvue_schema.mistakes(tree, version)


@pytest.mark.parametrize("version", VERSIONS)
def test_nvue_takes_what_zero_touch_sets(version):
    leaf = switch("cumulus", SETTINGS)
    (script,) = system_for("cumulus").zero_touch(leaf, None, KEY).values()
    logins, *rests = re.findall(r"(?ms)^- set:\n.*?(?=^END$)", script)
    firsts = map(int, re.findall(r'"\$minor" -ge (\d+)', script))
    rest = next(text for text, n in zip(rests, firsts, strict=True) if int(version[2:]) >= n)
    for text in (logins, rest):
        assert nvue_schema.mistakes(nvue_schema.settings_of(text), version) == []


def test_sonics_models_take_them(monkeypatch):
    dbs = [json.loads(system_for("sonic").config(s)) for s in variants("sonic", monkeypatch)]
    assert sonic_yang.mistakes(*dbs) == []
    assert "vrf" in sonic_yang.mistakes(dbs[0] | {"MGMT_VRF_CONFIG": {"vrf_global": {}}})[0].lower()
    dbs[0]["SNMP_USER"]["monitor"]["SNMP_USER_PERMISSION"] = "READ"
    assert "READ" in sonic_yang.mistakes(dbs[0])[0]


def test_avd_writes_the_same_commands(monkeypatch):
    states, system = variants("eos", monkeypatch), system_for("eos")
    for text in (*map(system.config, states), *system.zero_touch(states[0], None, KEY).values()):
        assert eos_schema.mistakes(text) == []
    assert eos_schema.mistakes(text.replace("protocol tcp", "protocol sctp"))


@pytest.mark.parametrize("key", ["k", "Login$key&4711", "x" * 63])
def test_avd_reads_a_shared_key_back(key):
    assert tacacs_decrypt(type_7(key)) == key
