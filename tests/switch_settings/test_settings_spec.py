"""Which settings a switch gets, and which are refused."""

import pytest
from whole_switch import HASH, SECRETS, SERVERS, SETTINGS, switch

from rackwright.core.errors import BadInputError
from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.secrets import with_secrets

from support import ROCE, cluster, fleet, plan_of, refusal


def test_a_switch_goes_before_its_fabric_its_cluster_and_the_fleet():
    everywhere = {
        "ntp": "fleet",
        "dns": "192.0.2.1",
        "tacacs": SERVERS,
        "users": {"u": {}, "v": {}},
    }
    own = {
        "ntp": ["cluster"],
        "extra": {"cumulus": {"a": 1}},
        "by_fabric": {"compute": {"ntp": "fabric", "radius": SERVERS, "extra": {"eos": "x"}}},
        "by_name": {
            "a-compute-leaf-001": {
                "dns": [],
                "users": {"u": {"absent": True}},
                "extra": {"cumulus": {"b": 2}},
            }
        },
    }
    text = fleet(cluster(20, ROCE, switches=own), defaults={"switches": everywhere})
    found = {s.name: s.settings for s in switch_states(plan_of(text).clusters["a"])}
    one, other, oob = (
        found[f"a-{n}"] for n in ("compute-leaf-001", "compute-leaf-002", "oob-access-001")
    )
    assert [s.ntp for s in (one, other, oob)] == [("fabric",), ("fabric",), ("cluster",)]
    assert [s.dns for s in (one, other)] == [(), ("192.0.2.1",)]
    assert [s.login[::2] for s in (one, oob)] == [("radius", 1812), ("tacacs", 49)]
    assert ([u.name for u in one.users], one.absent_users) == (["v"], ("u",))
    assert [(u.name, u.is_admin) for u in other.users] == [("u", False), ("v", False)]
    assert (one.extra, other.extra) == (({"a": 1}, {"b": 2}), ({"a": 1},))


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"tacacs": SERVERS, "radius": SERVERS}, "TACACS+ or RADIUS"),
        ({"dns": ["192.0.2.1", "192.0.2.1"]}, "listed twice"),
        ({"users": {"admin": {"absent": True}}}, "managed as 'admin'"),
        ({"by_fabric": {"oob": {"users": {"cumulus": {"role": "read-only"}}}}}, "managed as"),
        ({"users": {"u": {"password_hash": HASH, "password_hash_env": "H"}}}, "two hashes"),
        ({"by_name": {"a-compute-leaf-01": {}}}, "did you mean 'a-compute-leaf-001'"),
        ({"banner": "a\nEOF\nusername x nopassword"}, "misread the line 'EOF'"),
        ({"banner": "a\nEND\nreboot"}, "misread the line 'END'"),
        ({"banner": "a\x03b"}, "printable ASCII"),
        ({"snmp": SETTINGS["snmp"] | {"location": "a\nb"}}, "text that every switch takes"),
        ({"extra": {"eos": "vlan 5\n  comm"}}, "past the timed commit"),
        ({"extra": {"eos": "end\nconf t"}}, "past the timed commit"),
        ({"extra": {"eos": "exit"}}, "past the timed commit"),
        ({"extra": {"sonic": {"TABLE": "text"}}}, "expected a mapping"),
    ],
)
def test_a_mistake_is_refused_with_its_place(section, message):
    said = refusal(fleet(cluster(2, ROCE, switches=section)))
    assert message in said
    assert "clusters.a.switches." in said


@pytest.mark.parametrize(
    "section",
    [
        {"users": {"u": {"password_hash": "hunter2-word"}}},
        {"users": {"u": {"password": "hunter2-word"}}},
        {"tacacs": SERVERS | {"key_env": "hunter2-word"}},
    ],
)
def test_a_secret_in_the_spec_is_refused_and_not_repeated(section):
    assert "hunter2" not in refusal(fleet(cluster(2, ROCE, switches=section)))


def test_every_missing_or_unusable_secret_is_named_at_once_without_its_value(monkeypatch):
    for name in SECRETS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LOGIN_KEY", "hunter2\nusername x")
    monkeypatch.setenv("SNMP_AUTH", "hunter2")
    leaf = switch("eos", SETTINGS | {"extra": {"eos": "x ${BGP_WORD}"}})
    with pytest.raises(BadInputError) as refused:
        with_secrets([leaf, leaf])
    named = [problem.file for problem in refused.value.problems]
    assert named == ["$BGP_WORD", "$LOGIN_KEY", "$OPS_HASH", "$SNMP_AUTH", "$SNMP_PRIVACY"]
    assert "hunter2" not in str(refused.value)
