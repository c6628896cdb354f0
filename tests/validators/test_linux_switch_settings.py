"""A Linux switch's settings and users, in a Debian root with no network, read by the real programs.

Only systemctl is simulated.
"""

import re
import shlex

import pytest
from whole_switch import HASH, KEY, OTHER_KEY, SECRETS, SETTINGS, WITH_RADIUS, switch, with_values

from rackwright.plan.network.switch_settings import Account
from rackwright.render.nos import accounts, system_for
from rackwright.render.nos.first_boot import with_account
from rackwright.render.nos.frr import settings
from rackwright.render.nos.frr.zero_touch import installer
from rackwright.render.nos.secrets import with_secrets
from rackwright.runners.tools.cache import run

from system_support import Root, debian_image

PACKAGES = (
    "python3-minimal,libpython3-stdlib,openssh-server,sudo,iproute2,nftables,chrony,rsyslog,snmpd,"
    "snmp,libpam-radius-auth,pamtester"
)
RADIUS_SERVER = """
import hashlib, socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 1645))
open("/tmp/listening", "w")
key = open("/tmp/key", "rb").read()
while True:
    asked, client = server.recvfrom(4096)
    at = 20
    while asked[at] != 2:  # User-Password, as RFC 2865 hides it
        at += asked[at + 1]
    pad = hashlib.md5(key + asked[4:20]).digest()
    word = bytes(a ^ b for a, b in zip(asked[at + 2 : at + 18], pad)).rstrip(b"\\0")
    head = bytes([2 if word == b"central" else 3, asked[1], 0, 20])
    server.sendto(head + hashlib.md5(head + asked[4:20] + key).digest(), client)
"""
UP = "ip link set lo up\n"


class Switch(Root):
    def __call__(self, command, stdin=""):
        self.write("/tmp/stdin", stdin)
        return self.shell(f"exec </tmp/stdin\n{command}")

    def follow(self, state, then="", check=True):
        """The firewall and the daemons last only as long as one script."""
        without_frr = re.sub(r"(?s)\nput /usr.*?restart frr\nfi\n", "", installer(state), count=1)
        self.write("/tmp/script", f"set -eu\n{UP}({without_frr})\n{then}")
        return self.shell("sh /tmp/script", check)

    def change_users(self, state):
        self.write("/tmp/script", accounts.script(state.settings))
        return self.shell("sh -eu /tmp/script", check=False)


@pytest.fixture(scope="module")
def linux(tmp_path_factory):
    root = Switch(tmp_path_factory.mktemp("switch"), debian_image("bookworm", PACKAGES))
    root.write("/usr/local/bin/systemctl", '#!/bin/sh\necho "$*" >>/tmp/systemctl\n')
    root.shell(
        "chmod +x /usr/local/bin/systemctl; mkdir -p /run/sshd; ln -sfn /proc/self/fd/0 /dev/stdin"
    )
    return root


def test_each_daemon_reads_its_file_and_the_sites_own_come_back(linux, monkeypatch):
    listing = (
        "find /etc ! -type d ! -path '/etc/rackwright/switch*' | sort | xargs cksum 2>&1 || true"
    )
    linux.shell("ln -sf /run/the-sites /etc/resolv.conf")
    before = linux.shell(listing)
    leaf = with_values(switch("frr", WITH_RADIUS), monkeypatch)
    assert "+server 192.0.2.123 iburst" in settings.diff(leaf, linux)
    said = linux.follow(leaf, "chronyd -p; rsyslogd -N1; sshd -T; nft list ruleset")
    for line in (
        "server ntp.example.com iburst",
        "End of config validation",
        "banner /etc/issue.net",
    ):
        assert line in said
    assert "192.0.2.0/24, 198.51.100.7" in said
    assert (linux.path / "etc/issue.net").read_text() == SETTINGS["banner"] + "\n"
    # Each shell has a new network namespace, as after a firewall has been flushed by hand.
    assert settings.diff(leaf, linux) == "--- nftables\n+table inet rackwright"
    readable = linux.shell(
        "find /etc -type f -perm /044 ! -name switch-settings -exec cat {} + | tr -cd ' -~'"
    )
    assert not [name for name, value in SECRETS.items() if value in readable]

    linux.shell("rm /tmp/systemctl")
    linux.follow(leaf)
    assert "restart" not in linux.shell("cat /tmp/systemctl")
    linux.follow(switch("frr"))
    assert linux.shell(listing) == before
    assert "restart chrony" in linux.shell("cat /tmp/systemctl")


def test_a_missing_package_stops_everything(linux, monkeypatch):
    linux.follow(switch("frr"))
    said = linux.follow(with_values(switch("frr", SETTINGS), monkeypatch), check=False)
    assert "need the package libpam-tacplus" in said
    assert "Rackwright" not in linux.shell("cat /etc/chrony/chrony.conf")


def test_snmpd_takes_the_password_and_then_only_its_successor(linux, monkeypatch):
    def ask(word):
        secrets = shlex.join(["-A", word, "-X", SECRETS["SNMP_PRIVACY"]])
        user = f"-v3 -l authPriv -u monitor -a SHA -x AES {secrets}"
        return f"snmpget -m '' -r 30 -Oqv {user} 127.0.0.1 1.3.6.1.2.1.1.6.0 || true"

    def answers():
        leaf = switch("frr", {"snmp": SETTINGS["snmp"]})
        asks = "\n".join(map(ask, (SECRETS["SNMP_AUTH"], "Successor-4714")))
        script = f"snmpd -f -Lf /dev/null -I -smux &\n{asks}\nkill $!; wait $! || true"
        said = linux.follow(*with_secrets([leaf]), script)
        return [
            line == '"Hall 1, row 3"'
            for line in said.splitlines()
            if "Hall" in line or "Authent" in line
        ]

    with_values(switch("frr"), monkeypatch)
    assert answers() == [True, False]
    assert "usmUser" in linux.shell("cat /var/lib/snmp/snmpd.conf")
    monkeypatch.setenv("SNMP_AUTH", "Successor-4714")
    assert answers() == [False, True]


def test_pam_asks_the_radius_server_and_local_users_still_get_in(linux, monkeypatch):
    local = run(["openssl", "passwd", "-6", "local"]).strip()
    given = {"servers": "127.0.0.1", "port": 1645, "key_env": "LOGIN_KEY"}
    section = {"radius": given, "users": {"remote": {"password_hash": local}}}
    leaf = with_values(switch("frr", section), monkeypatch)
    linux.change_users(leaf)
    linux.write("/tmp/key", SECRETS["LOGIN_KEY"])
    linux.write("/tmp/radius.py", RADIUS_SERVER)
    script = """python3 /tmp/radius.py & until [ -e /tmp/listening ]; do sleep 0.2; done
        try() { echo $1 | pamtester sshd remote authenticate >/dev/null 2>&1 && echo in || echo out; }
        try central; try wrong; kill $!; try central; try local"""
    assert linux.follow(leaf, script).split() == ["in", "out", "out", "in"]


def test_the_acl_lets_only_its_sources_reach_ssh(linux):
    script = """ip link add near type veth peer name far
        unshare --net sleep 600 & far=$!
        until [ "$(readlink /proc/$far/ns/net)" != "$(readlink /proc/self/ns/net)" ]; do sleep 0.1; done
        ip link set far netns $far; ip address add 192.0.2.1/24 dev near; ip link set near up
        inside="nsenter --target $far --net"
        $inside sh -c 'for n in 7 8; do ip address add 192.0.2.$n/24 dev far; done; ip link set far up'
        $inside python3 -c 'import socket
for source, port in (7, 22), (8, 22), (8, 179):
    try: socket.create_connection(("192.0.2.1", port), 3, (f"192.0.2.{source}", 0))
    except OSError as error: print(type(error).__name__)'"""
    said = linux.follow(switch("frr", {"management_acl": ["192.0.2.7/32", "192.0.2.4/30"]}), script)
    # Nothing listens, so a packet that gets through is refused.
    assert said.split() == ["ConnectionRefusedError", "TimeoutError", "ConnectionRefusedError"]


def test_users_are_made_changed_and_removed_and_the_sites_stay(linux, monkeypatch):
    linux.shell("useradd gone; useradd -m theirs")
    leaf = with_values(switch("frr", SETTINGS), monkeypatch)
    assert accounts.diff(leaf.settings, linux) == "--- users\n+user ops\n+user guest\n-user gone"
    assert "gone" in linux.shell("cat /etc/passwd")
    assert SECRETS["OPS_HASH"] not in linux.change_users(leaf)
    assert accounts.diff(leaf.settings, linux) == ""
    shadow = dict(line.split(":")[:2] for line in linux.shell("cat /etc/shadow").splitlines())
    assert (shadow["ops"], shadow["guest"]) == (SECRETS["OPS_HASH"], HASH)
    assert "gone" not in shadow and "theirs" in shadow
    assert "NOPASSWD" in linux.shell("visudo -cq; sudo -l -U ops")

    linux.shell("echo 'ssh-rsa AAAA by hand' >>/home/ops/.ssh/authorized_keys")
    linux.change_users(switch("frr", {"users": {"ops": {"keys": OTHER_KEY}}}))
    keys = linux.shell("cat /home/ops/.ssh/authorized_keys").splitlines()
    assert keys == ["ssh-rsa AAAA by hand", f"{OTHER_KEY} rackwright"]
    assert "not allowed" in linux.shell("sudo -l -U ops", check=False)
    assert SECRETS["OPS_HASH"] in linux.shell("cat /etc/shadow")


def test_the_account_that_we_log_in_to_loses_no_key_and_a_daemons_is_refused(linux):
    for key in (KEY, OTHER_KEY):
        linux.change_users(switch("frr", {"users": {"root": {"keys": key}}}))
    assert len(linux.shell("cat /root/.ssh/authorized_keys").splitlines()) == 2
    said = linux.change_users(switch("frr", {"users": {"sshd": {"absent": True}}}))
    assert "one of the system's own accounts" in said


@pytest.mark.parametrize("given", [None, HASH])
def test_sonics_zero_touch_replaces_the_factory_password(linux, given):
    linux.shell(
        "id admin || useradd -m admin; echo admin:YourPaSsWoRd | chpasswd; chage -d 0 admin"
    )
    leaf = with_account(switch("sonic"), Account("admin", is_needed=True, first_hash=given))
    files = system_for("sonic").zero_touch(leaf, None, KEY)
    linux("bash -s", files[f"{leaf.name}.logins.sh"])
    _, password, changed, *_ = linux.shell("getent shadow admin").split(":")
    assert (password, int(changed) > 0) == (given or "*", True)
    assert linux.shell("cat /home/admin/.ssh/authorized_keys") == f"{KEY}\n"
