"""Every Cumulus Linux file, judged by the NVUE schema of each release that is supported."""

from dataclasses import replace
from functools import cache
from itertools import cycle

import pytest
from random_designs import EXAMPLES, example_switches, random_switches

from rackwright.render.nos.cumulus.config import config, tree
from rackwright.render.nos.cumulus.dialect import DEFAULT_VERSION, VERSIONS

from nvue_schema import mistakes, settings_of

SOURCES = ["random", *(name for name in EXAMPLES if name != "lab")]


def one_of_each_tier(found):
    return {label.rstrip("0123456789"): switch for label, switch in found}


@cache
def switches(source):
    if source == "random":
        return dict(random_switches("cumulus"))
    found = example_switches("cumulus", [source])
    return one_of_each_tier(found) if source == "100k" else dict(found)


def paths(settings, above=""):
    for key, value in settings.items():
        yield f"{above}{key}"
        if isinstance(value, dict):
            yield from paths(value, f"{above}{key} ")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("source", SOURCES)
def test_the_schema_accepts_every_switch(source, version):
    assert switches(source)
    for label, switch in switches(source).items():
        assert mistakes(tree(replace(switch, nos_version=version)), version) == [], label


def test_the_schema_accepts_every_switch_of_the_largest_example_as_it_is_rendered():
    """It has thousands, so the other releases judge only one of each tier."""
    found = {
        label: mistakes(tree(switch), DEFAULT_VERSION)
        for label, switch in example_switches("cumulus", ["100k"])
    }
    assert len(found) > 1000
    assert {label: said for label, said in found.items() if said} == {}


@pytest.mark.parametrize("source", SOURCES)
def test_a_file_reads_back_as_the_settings_that_were_judged(source):
    """Reading YAML is slow, so one switch stands for its tier."""
    tiers = one_of_each_tier(switches(source).items())
    for (label, switch), version in zip(tiers.items(), cycle(VERSIONS)):
        state = replace(switch, nos_version=version)
        assert settings_of(config(state)) == tree(state), label


def test_the_designs_use_every_feature():
    judged = [*switches("random").values(), *switches("multi-cluster").values()]
    used = {path for switch in judged for path in paths(tree(switch))}
    assert used >= {
        "interface swp1 link breakout",
        "mlag backup",
        "nve vxlan encapsulation",
        "qos pfc default-global cable-length",
        "router adaptive-routing",
        "service dhcp-relay",
        "vrf part1 evpn",
    }


FAULTS = {
    "an unknown key": ("polling-interval:", "poll-interval:", "pfc-watchdog poll-interval: Extra"),
    "a word of another key": ("ecn: enable", "ecn: enabled", "traffic-class 3 ecn: Input should"),
    "a number out of range": ("mtu: 9216", "mtu: 9217", "link mtu"),
    "a number as text": ("mtu: 9216", 'mtu: "9216"', "link mtu"),
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("fault", FAULTS)
def test_the_schema_refuses_a_planted_fault(fault, version):
    right, wrong, said = FAULTS[fault]
    switch = next(switch for switch in switches("random").values() if switch.qos)
    text = config(replace(switch, nos_version=version)).replace(right, wrong, 1)
    assert said in mistakes(settings_of(text), version)[0]


@pytest.mark.parametrize(
    ("written", "judged"), [("5.14", "5.15"), ("5.15", "5.14"), ("5.14", "5.13")]
)
def test_the_schema_refuses_the_file_of_another_release(written, judged):
    switch = next(switch for switch in switches("random").values() if switch.dhcp_server)
    assert mistakes(tree(replace(switch, nos_version=written)), judged)
