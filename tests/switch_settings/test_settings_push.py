"""What a push does with the settings, the secrets and the site's own management."""

import copy
import json
import re

import pytest
from simulated_switches import SIMULATED
from whole_switch import HASH, SECRETS, SETTINGS, switch, with_values

from rackwright.operations import switches
from rackwright.operations.switch_push.drift import Drift
from rackwright.render.nos import system_for
from rackwright.render.nos.cumulus import owned as cumulus
from rackwright.render.nos.eos import owned as eos
from rackwright.render.nos.eos.settings import type_7
from rackwright.render.nos.frr.management import HEADING
from rackwright.render.nos.sonic.owned import merged
from rackwright.render.nos.trees import at

from support import ROCE, cluster, fleet

SERVICES = {key: value for key, value in SETTINGS.items() if key not in ("users", "banner")}
EOS_SITE = """\
banner login
interface Vlan7
EOF
ntp server vrf management 203.0.113.1 prefer
tacacs-server host 203.0.113.49 vrf management key 7 0123456789
logging vrf management host 203.0.113.14 515
username guest privilege 15 role network-admin secret sha512 $6$theirs
username gone secret *
interface Management1
   vrf management
   ip address {address}
ip route vrf management 0.0.0.0/0 {gateway}
ip route 203.0.113.0/24 {gateway}
ip route 198.18.0.0/24 Management1
ip route 198.19.0.0/24 Null0
ip access-list standard RACKWRIGHT
   10 permit any
management ssh
   ip access-group RACKWRIGHT in
   ip access-group THEIRS vrf management in
end
"""


def eos_lines(settings, running=EOS_SITE, **options):
    leaf = switch("eos", settings, **options)
    running = running.format(address=leaf.management, gateway=leaf.management_gateway)
    return "\n".join(eos.commands(leaf, running)).splitlines()


def test_eos_leaves_the_management_port_its_routes_and_the_sites_servers():
    lines = eos_lines({})
    assert not [line for line in lines if "anagement" in line and line != "management ssh"]
    assert not [line for line in lines if "MGMT" in line or "0.0.0.0/0" in line]
    assert [line.strip() for line in lines if line.startswith("no ") or "access-group" in line] == [
        "no ip route 198.19.0.0/24 Null0",
        "no ip access-group RACKWRIGHT in",
        "no ip access-list standard RACKWRIGHT",
    ]


def test_eos_replaces_the_servers_that_the_spec_gives_in_the_sites_vrf():
    users = {"guest": {}, "gone": {"absent": True}}
    lines = eos_lines({"ntp": "192.0.2.1", "tacacs": SETTINGS["tacacs"], "users": users})
    for line in (
        "no ntp server vrf management 203.0.113.1",
        "ntp server vrf management 192.0.2.1 iburst",
        "no tacacs-server host 203.0.113.49 vrf management",
        "tacacs-server host 192.0.2.49 vrf management key 0 ${LOGIN_KEY}",
        "username guest privilege 1 role network-operator secret sha512 $6$theirs",
        "no username gone",
    ):
        assert line in lines
    assert not [line for line in lines if "logging" in line]


@pytest.mark.parametrize(("vrf", "command"), [("OOB", "   vrf OOB"), ("default", "   no vrf")])
def test_eos_moves_the_management_port_when_told_to(vrf, command):
    lines = eos_lines({"management_vrf": vrf})
    assert lines[lines.index("interface Management1") + 1] == command


def test_eos_gives_a_port_on_dhcp_its_address_and_no_vrf():
    lines = eos_lines({}, "interface Management1\n   ip address dhcp\nend\n")
    assert lines[lines.index("interface Management1") + 1].startswith("   ip address 10.")
    assert not [line for line in lines if "vrf" in line]


@pytest.mark.parametrize("version", ["5.9", "5.15"])
def test_cumulus_leaves_eth0_alone_where_the_plan_has_no_address_for_it(version):
    applied = {"interface": {"eth0": {"ip": {"address": {"203.0.113.7/24": {}}}}, "swp1": {}}}
    leaf = switch("cumulus", SETTINGS, version=version, oob=False)
    sent = cumulus.unset(leaf, applied), cumulus.wanted(leaf, applied)
    assert "eth0" not in str(sent) + str(system_for("cumulus").zero_touch(leaf, None, None))
    assert "mgmt" not in str(sent)


def test_cumulus_keeps_eth0s_vrf_and_clears_only_the_lists_that_the_spec_gives():
    keys = {"ssh": {"authorized-key": {"rackwright-1": {}, "zero-touch-1": {}}}}
    applied = {
        "interface": {"eth0": {"ip": {"vrf": "default"}}},
        "service": {"ntp": {"mgmt": {}}, "dns": {"mgmt": {"server": {"203.0.113.53": {}}}}},
        "system": {
            "aaa": {"user": {"ops": keys, "gone": {}, "theirs": {}}, "tacacs": {"server": {}}}
        },
        "acl": {"rackwright": {}, "theirs": {}},
    }
    leaf = switch("cumulus", {key: SETTINGS[key] for key in ("ntp", "users")})
    cleared, wanted = cumulus.unset(leaf, applied), cumulus.wanted(leaf, applied)
    users = {"gone": None, "ops": {"ssh": {"authorized-key": {"rackwright-1": None}}}}
    assert cleared["system"] == {"aaa": {"user": users}}
    assert (cleared["service"], cleared["acl"]) == ({"ntp": None}, {"rackwright": None})
    assert list(wanted["service"]["ntp"]) == ["default"]
    assert "vrf" not in str(wanted["interface"]["eth0"])
    moved = cumulus.wanted(switch("cumulus", {"management_vrf": "MGMT"}), applied)
    assert at(moved, "interface eth0 ip vrf") == "mgmt"


def test_sonic_keeps_the_sites_vrf_routes_and_whatever_the_spec_does_not_give():
    found = {
        "DEVICE_METADATA": {"localhost": {}},
        "MGMT_VRF_CONFIG": {"vrf_global": {"mgmtVrfEnabled": "true"}},
        "MGMT_INTERFACE": {"eth0|203.0.113.7/24": {"gwaddr": "203.0.113.1"}},
        "STATIC_ROUTE": {
            "default|198.18.0.0/24": {"nexthop": "203.0.113.1"},
            "mgmt|198.18.1.0/24": {"nexthop": "198.51.100.1"},
            "default|198.18.2.0/24": {"nexthop": "198.51.100.1"},
        },
        "NTP": {"global": {"src_intf": "eth0"}},
        "NTP_SERVER": {"theirs": {}},
        "DNS_NAMESERVER": {"203.0.113.53": {}},
        "AAA": {"authentication": {"login": "radius,local"}},
        "ACL_RULE": {"RACKWRIGHT_MANAGEMENT|RULE_9": {"A": "b"}, "THEIRS|RULE_1": {"A": "b"}},
    }
    before = copy.deepcopy(found)
    wanted = merged(switch("sonic", {"ntp": "ours"}, "management-aggregation"), found)
    assert found == before
    for table in ("MGMT_VRF_CONFIG", "DNS_NAMESERVER", "AAA"):
        assert wanted[table] == found[table]
    assert found["MGMT_INTERFACE"].items() <= wanted["MGMT_INTERFACE"].items()
    assert [key in wanted["STATIC_ROUTE"] for key in found["STATIC_ROUTE"]] == [True, True, False]
    assert (list(wanted["NTP_SERVER"]), list(wanted["ACL_RULE"])) == (["ours"], ["THEIRS|RULE_1"])
    assert {"src_intf": "eth0", "vrf": "mgmt"}.items() <= wanted["NTP"]["global"].items()


FRR_PORT = "interface eth0\n ip address 203.0.113.7/24\nexit\n"
FRR_VRF = "vrf mgmt\n ip route 0.0.0.0/0 203.0.113.1\nexit-vrf\n"
FRR_ROUTES = "ip route 198.18.0.0/24 203.0.113.1 200\nipv6 route ::/0 fe80::1 eth0\n"
FRR_OTHERS = """\
ip route 198.19.0.0/24 198.51.100.1
ip route 203.0.113.9/32 blackhole
ipv6 route 2001:db8::/32 fe80::1 swp1
vrf part1
 ip route 198.19.1.0/24 203.0.113.1
exit-vrf
interface eth01
 shutdown
exit
"""


@pytest.mark.parametrize("site", ["", FRR_VRF + FRR_PORT + FRR_ROUTES])
def test_frr_keeps_the_management_port_its_vrf_and_its_routes(site):
    addresses = [{"local": "203.0.113.7", "prefixlen": 24}, {"local": "fe80::7", "prefixlen": 64}]
    port = json.dumps([{"ifname": "eth0", "master": "mgmt", "addr_info": addresses}])
    scripts = []

    def shell(command, stdin=""):
        scripts.append(stdin)
        return port if command.startswith("ip -json") else FRR_OTHERS + site

    leaf, system = switch("frr"), system_for("frr")
    system.stage(leaf, shell).start(60)
    written = re.search(r"(?s)frr.conf 640 <<\S+\n(.*?)END\n", scripts[-1])[1]
    assert written == system.config(leaf) + (site and HEADING + site)


def test_sonics_acl_lets_the_mclag_peer_in():
    leaf = switch("sonic", SERVICES, "management-access")
    rule = json.loads(system_for("sonic").config(leaf))["ACL_RULE"]["RACKWRIGHT_MCLAG|RULE_1"]
    assert (rule["SRC_IP"], rule["L4_DST_PORT"]) == (f"{leaf.pair.peer_address}/32", "8888")


@pytest.mark.parametrize("nos", SIMULATED)
def test_secrets_reach_the_switch_and_nothing_else(rackwright, spec, monkeypatch, tmp_path, nos):
    compute = ROCE | {"nos": nos, "switch": "7060dx5-64s" if nos == "eos" else "sn4700"}
    section = SERVICES if nos == "sonic" else SERVICES | {"users": SETTINGS["users"]}
    section = {key: value for key, value in section.items() if key != "management_acl"}
    existing = {"management": {"existing": {"prefix": "192.0.2.0/24"}}, "oob": "off"}
    sections = {"switches": section, "zero_touch": {"public_key": "ssh-ed25519 AAAA"}}
    spec(fleet(cluster(1, compute | {"layout": "tor"}, fabrics=existing, **sections)))
    simulated, said = SIMULATED[nos](), []
    monkeypatch.setattr(switches, "switch_shell", lambda *_: simulated)
    push = ("switches", "fleet.yaml", "--push", "--yes")
    rotated = {name: value.replace("4", "5").replace("b", "c") for name, value in SECRETS.items()}
    try:
        rackwright("lock", "fleet.yaml")
        assert "$LOGIN_KEY: is not set" in rackwright(*push, expect=2).err
        assert simulated.commands == []
        for values in (SECRETS, rotated):
            for name, value in values.items():
                monkeypatch.setenv(name, value)
            said += [rackwright(*push), rackwright("switches", "fleet.yaml")]
            assert "1 pushed" in said[-2].out
            assert values["SNMP_PRIVACY"] in str(simulated.running)
            assert (HASH in str(simulated.running)) == ("users" in section)
            key = values["LOGIN_KEY"]
            assert (type_7(key) if nos == "eos" else key) in str(simulated.running)
        said.append(
            rackwright("render", "fleet.yaml", "--out=out", "--only=switches,ztp,inventory")
        )
    finally:
        simulated.close()
    files = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert any("${LOGIN_KEY}" in text for text in files)
    logs = [getattr(simulated, log, []) for log in ("commands", "programs_run", "syslog")]
    everything = "".join([*(one.out + one.err for one in said), *files, str(logs)])
    for value in (*SECRETS.values(), *rotated.values()):
        assert value not in everything
        assert type_7(value) not in everything


def test_a_secret_is_hidden_in_a_line_that_does_not_announce_it(monkeypatch):
    leaf = with_values(switch("frr", {"extra": {"frr": "x ${LOGIN_KEY}"}}), monkeypatch)
    assert f"\nx {SECRETS['LOGIN_KEY']}\n" in system_for("frr").config(leaf)
    text = f"+x {SECRETS['LOGIN_KEY']}\n-y {SECRETS['OPS_HASH']}"
    assert Drift(leaf, None).masked(text) == "+x (hidden)\n-y (hidden)"
    assert SECRETS["LOGIN_KEY"] not in repr(leaf)
