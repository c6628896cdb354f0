"""The zero-touch scripts are run, against simulated programs that write down what they are given."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml
from whole_switch import HASH, KEY, SETTINGS, SYSTEMS, design, switch, with_values

from rackwright.core.files import write_atomic
from rackwright.render.inputs import Inputs
from rackwright.render.nos import system_for
from rackwright.render.nos.cumulus.config import tree
from rackwright.render.nos.cumulus.dialect import VERSIONS
from rackwright.render.nos.first_boot import without_secrets
from rackwright.render.nos.sonic.owned import merged
from rackwright.render.nos.trees import at
from rackwright.render.summary import network_choices
from rackwright.render.switches import configs, zero_touch

from support import INFINIBAND, planned

LEAF = "a-compute-leaf-001"


def files_of(nos, settings=None, **sections):
    found = dict(zero_touch(Inputs(design(nos, settings, **sections))))
    return {path[4:]: text for path, text in found.items() if LEAF in path or "dnsmasq" in path}


def run(folder, interpreter, script, **programs):
    """Return the programs' command lines."""
    for name, body in programs.items():
        text = f'#!/bin/sh\necho "${{0##*/}} $*" >>{folder}/log\n{body}\n'
        write_atomic(folder / "bin" / name.replace("_", "-"), text, 0o755)
    (folder / "script").write_text(script.replace("/etc/", f"{folder}/"))
    path = f"{folder}/bin{os.pathsep}{os.environ['PATH']}"
    subprocess.run([interpreter, folder / "script"], env={"PATH": path}, check=True)
    return (folder / "log").read_text().splitlines()


def run_on_cumulus(folder, script, release):
    (folder / "os-release").write_text(f"ID=cumulus-linux\nVERSION_ID={release}\n")
    keep = f'[ "$2" != patch ] || {{ echo ---; cat "$3"; }} >>{folder}/patches'
    return run(folder, "bash", script, nv=keep, chage="", install=f"cat >>{folder}/sudoers")


@pytest.mark.parametrize("given", [{}, {"password_hash": HASH}])
def test_cumulus_replaces_the_password_first_and_never_unsets_and_sets_at_once(tmp_path, given):
    sections = {"zero_touch": {"public_key": KEY} | given, "access": {"switch_user": "robot"}}
    script = files_of("cumulus", SETTINGS, **sections)[f"{LEAF}.sh"]
    log = run_on_cumulus(tmp_path, script, "5.14.0")
    steps = [line.split()[2] for line in log if line.startswith("nv config")]
    assert steps == ["patch", "apply", "save", "patch", "patch", "apply", "save"]
    (logins,), (cleared,), (wanted,) = yaml.safe_load_all((tmp_path / "patches").read_text())
    assert [list(patch) for patch in (logins, cleared, wanted)] == [["set"], ["unset"], ["set"]]
    users = at(logins, "set system aaa user")
    password = users["cumulus"]["hashed-password"]
    assert password == HASH if given else (password[:3], len(password)) == ("$6$", 106)
    assert not [line for line in log if "$6$" in line]
    for name in ("cumulus", "robot"):
        assert KEY.split()[1] in str(users[name]["ssh"])
        assert any(line.startswith("chage --lastday") and line.endswith(name) for line in log)
        assert f"{name} ALL=(ALL) NOPASSWD" in (tmp_path / "sudoers").read_text()
    assert "guest" not in (tmp_path / "sudoers").read_text()
    assert cleared["unset"]["interface"] == {"eth0": {"ip": {"address": {"dhcp": None}}}}
    assert at(wanted, "set system message pre-login") == SETTINGS["banner"]


@pytest.mark.parametrize("release", [*VERSIONS, "5.30"])
def test_cumulus_gets_the_syntax_of_the_release_that_it_came_with(tmp_path, release):
    access = replace(switch("cumulus", SETTINGS, "management-access"), dhcp_server="192.0.2.67")
    (script,) = system_for("cumulus").zero_touch(access, None, KEY).values()
    run_on_cumulus(tmp_path, script, f"{release}.1")
    *_, (wanted,) = yaml.load_all((tmp_path / "patches").read_text(), yaml.CSafeLoader)
    assert wanted["set"] == tree(without_secrets(replace(access, nos_version=release)))


@pytest.mark.parametrize("release", ["5.8.0", "4.14.0", "6.15.0"])
def test_an_unsupported_cumulus_gets_only_its_logins(tmp_path, release):
    script = files_of("cumulus", zero_touch={"public_key": KEY})[f"{LEAF}.sh"]
    with pytest.raises(subprocess.CalledProcessError):
        run_on_cumulus(tmp_path, script, release)
    ((logins,),) = yaml.safe_load_all((tmp_path / "patches").read_text())
    assert list(at(logins, "set system aaa user")) == ["cumulus"]


@pytest.mark.parametrize(
    ("version", "in_plan", "in_file"),
    [(None, "cumulus, rendered for 5.14", "5.14, since"), ("5.16", "cumulus 5.16", "5.16.")],
)
def test_the_plan_and_a_rendered_file_name_the_release(version, in_plan, in_file):
    plan = design("cumulus", version=version)
    for network in plan.networks.values():
        assert f"({in_plan})" in next(network_choices(plan, network))
    (start,) = {text[: len(in_file) + 20] for _, text in configs(Inputs(plan))}
    assert start == f"# For Cumulus Linux {in_file}"


def test_sonic_keeps_the_platforms_tables_saves_and_restarts_bgp(tmp_path):
    settings = {key: SETTINGS[key] for key in ("ntp", "banner", "management_acl")}
    files = files_of("sonic", settings, zero_touch={"public_key": KEY, "url": "http://192.0.2.9"})
    steps = json.loads(files[f"{LEAF}.json"])["ztp"]
    logins, config = (step["plugin"]["url"].rpartition("/")[2] for _, step in sorted(steps.items()))
    assert KEY in files[logins]
    platform = {
        "DEVICE_METADATA": {"localhost": {"hostname": "sonic", "mac": "02:00:00:00:00:01"}},
        "PORT": {"Ethernet512": {"lanes": "512", "index": "65"}},
        "BGP_NEIGHBOR": {"10.0.0.1": {"asn": "65200"}},
        "NTP": {"global": {"src_intf": "eth0"}},
    }
    (tmp_path / "platform").write_text(json.dumps(platform))
    (tmp_path / "sonic").mkdir()
    startup = tmp_path / "sonic/config_db.json"
    programs = {
        "config_setup": f"cp {tmp_path}/platform {startup}",
        "config": f'[ "$1" != reload ] || cp {startup} {tmp_path}/running',
        "sonic_cfggen": f"cat {tmp_path}/running",
    }
    run(tmp_path, sys.executable, files[config], **programs)
    saved = json.loads(startup.read_text())
    assert saved == json.loads((tmp_path / "running").read_text())
    assert saved == merged(switch("sonic", settings), platform)
    assert "Ethernet512" in saved["PORT"]
    assert "10.0.0.1" not in saved["BGP_NEIGHBOR"]


@pytest.mark.parametrize(
    ("given", "secret"), [({}, "*"), ({"password_hash": HASH}, f"sha512 {HASH}")]
)
def test_eos_gives_admin_the_console_password_or_locks_it(given, secret):
    lines = files_of("eos", zero_touch={"public_key": KEY} | given)[f"{LEAF}.cfg"].splitlines()
    assert [line for line in lines if line.startswith("username")] == [
        f"username admin privilege 15 role network-admin secret {secret}",
        f"username admin ssh-key {KEY}",
    ]
    assert lines[-1] == "end"


@pytest.mark.parametrize("nos", SYSTEMS)
def test_no_file_needs_a_secret(nos):
    extra = {"eos": "a ${WORD}", "frr": "a ${WORD}", "cumulus": {"a": "${WORD}"}}
    extra["sonic"] = {"A": {"b": {"c": "${WORD}"}}}
    text = "".join(files_of(nos, SETTINGS | {"extra": extra}).values())
    assert "ntp.example.com" in text
    assert not [name for name in ("LOGIN_KEY", "SNMP_", "OPS_HASH", "{WORD}") if name in text]


@pytest.mark.parametrize("nos", SYSTEMS)
def test_a_switch_that_nobody_could_log_in_to_gets_no_file(nos):
    users = {"guest": {"keys": KEY}, "ops": {"role": "admin", "password_hash": HASH}}
    files = files_of(nos, {"users": users})
    is_refused = nos != "frr"
    assert (list(files) == ["dnsmasq.conf"]) == is_refused
    assert ("nobody could log in" in files["dnsmasq.conf"]) == is_refused


@pytest.mark.parametrize("nos", SYSTEMS)
def test_a_hash_in_the_spec_reaches_a_push_and_no_rendered_file(nos, monkeypatch):
    users = {name: {"password_hash": HASH} for name in ("guest", "admin", "cumulus", "root")}
    inputs = Inputs(design(nos, {"users": users}, zero_touch={"public_key": KEY}))
    rendered = str([*configs(inputs), *zero_touch(inputs)])
    assert "guest" in rendered
    assert HASH not in rendered
    pushed = with_values(switch(nos, {"users": users}), monkeypatch).settings
    assert [pushed.hash_of(user) for user in pushed.users] == [HASH] * 4


def infiniband_file(model, settings):
    plan = planned(1, INFINIBAND | {"switch": model}, switches=settings)
    return dict(configs(Inputs(plan)))[f"switches/{LEAF}.cfg"]


def test_nvos_commands_carry_the_text_through_a_shell(tmp_path):
    text = infiniband_file("q3400", SETTINGS | {"extra": {"nvos": "nv set a b"}})
    log = "\n".join(run(tmp_path, "bash", text, nv=""))
    assert f"nv set system message pre-login {SETTINGS['banner']}\n" in log
    assert "user guest hashed-password ${guest.password_hash}\n" in log
    assert "tacacs server 192.0.2.50 secret ${LOGIN_KEY}\n" in log
    assert log.endswith("nv set a b\nnv config apply --assume-yes\nnv config save")


def test_mlnx_os_permits_before_it_drops():
    lines = infiniband_file("qm9700", SETTINGS).splitlines()
    ssh = [line.split()[8] for line in lines if "dest-port 22" in line]
    assert ssh == ["accept", "accept", "drop"]
    assert "username ops password 7 ${OPS_HASH}" in lines
    assert len([line for line in lines if "Authorised" in line or "logged" in line]) == 1
