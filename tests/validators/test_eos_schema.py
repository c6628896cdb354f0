"""Every EOS file, judged by Arista's AVD."""

from functools import cache

import pytest
from random_designs import example_switches, random_switches

from rackwright.render.nos.eos.config import config

from eos_schema import mistakes


@cache
def files(source):
    switches = random_switches("eos") if source == "random" else example_switches("eos")
    return {label: config(switch) for label, switch in switches}


@pytest.mark.parametrize("source", ["random", "examples"])
def test_avd_accepts_every_switch(source):
    assert files(source)
    for label, text in files(source).items():
        assert mistakes(text) == [], label


@pytest.mark.parametrize(
    ("sound", "planted", "said"),
    [
        ("speed 200g-4", "speed 200g-8", "200g-8"),
        ("speed 25g", "speed forced 10gfull", "forced 10gfull"),
        ("fallback individual", "fallback alone", "alone"),
        ("ingress headroom bytes", "ingress headroom kbytes", "kbytes"),
        ("vxlan qos ecn propagation", "vxlan ecn propagation", "unknown command"),
        ("uc-tx-queue", "tx-queues", "unknown command"),
        ("redistribute static", "redistribute statics", "statics"),
        ("ip helper-address", "ip helper", "unknown command"),
        ("   shutdown", "shutdown", "unknown command"),
        ("distribution dynamic", "distribution adaptive", "unknown command"),
        ("   mtu 9214\n", "   mtu 9214\n   mtu 1500\n", "AVD spells it otherwise"),
    ],
)
def test_a_planted_fault_is_found(sound, planted, said):
    """This also shows that the random designs use each of these features."""
    text = next(text for text in files("random").values() if sound in text)
    assert said in "".join(mistakes(text.replace(sound, planted, 1)))
