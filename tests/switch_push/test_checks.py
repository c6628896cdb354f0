"""What counts as a loss, what cannot be understood, and what is never shown."""

import pytest

from rackwright.core.errors import StepFailedError
from rackwright.operations.switch_push.losses import Health, Wanted, losses
from rackwright.render.nos import system_for
from rackwright.render.nos.masking import mask
from rackwright.render.nos.sonic.replacement import difference
from rackwright.render.nos.status import Link, Session

PLANNED = Wanted(frozenset({"swp1"}), frozenset({"swp1"}))


def bgp(peer, established=True, received=3, vrf="default"):
    return Session(vrf, peer, established, received)


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ([bgp("swp1")], [bgp("swp1", received=1)], []),
        ([bgp("swp1", False)], [], []),
        ([bgp("swp1"), bgp("swp9")], [bgp("swp1")], []),
        ([bgp("swp1")], [bgp("swp1"), bgp("swp2", False)], []),
        ([bgp("10.0.0.1")], [bgp("swp1"), bgp("swp2", False)], []),
        ([bgp("swp1")], [], ["swp1 is down"]),
        ([bgp("swp1")], [bgp("swp1", received=0)], ["swp1 receives no routes"]),
        ([bgp("swp9", vrf="x")], [bgp("swp9", False, vrf="x")], ["swp9 in VRF x is down"]),
        ([bgp("10.0.0.1")], [bgp("swp1", False)], ["swp1 has not come up"]),
    ],
)
def test_a_session_is_lost_unless_the_change_removed_it(before, after, lost):
    assert losses(Health(before), Health(after), PLANNED) == [f"BGP with {text}" for text in lost]


@pytest.mark.parametrize(
    ("name", "was_up", "after", "is_lost"),
    [
        ("swp1", True, (True, True), False),
        ("swp1", False, (True, False), False),
        ("swp9", True, (False, False), False),
        ("swp9", True, None, False),
        ("swp9", True, (True, False), True),
        ("swp1", True, (False, False), True),
        ("swp1", True, None, True),
    ],
)
def test_a_link_is_lost_unless_the_change_removed_it(name, was_up, after, is_lost):
    before = Health(links=[Link(name, True, was_up)])
    now = Health(links=[Link(name, *after)] if after else [])
    assert losses(before, now, PLANNED) == [f"{name} is down"] * is_lost


@pytest.mark.parametrize("output", ["", "sudo: a password is required", '{"default": 1}'])
@pytest.mark.parametrize("reader", ["version", "sessions", "hold_time", "links"])
@pytest.mark.parametrize("nos", ["cumulus", "sonic", "eos", "frr"])
def test_output_that_is_not_understood_is_not_an_empty_answer(nos, reader, output):
    with pytest.raises(StepFailedError):
        getattr(system_for(nos), reader)(lambda *_: output)


def test_a_stopped_bgpd_has_no_sessions():
    assert system_for("frr").sessions(lambda *_: "bgpd is not running\n") == []


@pytest.mark.parametrize(
    "text",
    [
        " username ops privilege 15 secret sha512 hunter2",
        "-tacacs-server host 192.0.2.9 vrf management key 7 hunter2",
        "-   neighbor FABRIC password 7 hunter2",
        "-   ip ospf message-digest-key 1 md5 7 hunter2",
        " ntp authentication-key 1 sha1 7 hunter2",
        " snmp-server community hunter2 ro",
        " snmp-server host 192.0.2.9 version 2c hunter2",
        " snmp-server user ops all v3 localized f5 auth sha hunter2 priv aes hunter2",
        '-      "SNMP_USER_AUTH_PASSWORD": "hunter2",',
        '[{"op": "replace", "path": "/TACPLUS/global/passkey", "value": "hunter2"}]',
        "    readonly-community:\n      hunter2:\n        access:\n          any: {}\n",
        '-      "primary_cak": "hunter2",',
        "        hashed-password: hunter2",
    ],
)
def test_a_secret_is_hidden_and_the_next_line_is_not(text):
    shown = mask(f"{text.rstrip()}\n+   neighbor FABRIC send-community extended\n")
    assert "hunter2" not in shown
    assert shown.endswith("(hidden)\n+   neighbor FABRIC send-community extended\n")


def test_sonics_communities_differ_without_being_shown():
    shown = difference({"SNMP_COMMUNITY": {"hunter2": {"TYPE": "RO"}}}, {})
    assert "SNMP_COMMUNITY" in shown
    assert "hunter2" not in shown
