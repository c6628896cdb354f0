"""`rackwright power` and `up`, against real BMCs' recordings served on loopback."""

import json
import logging
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib import import_module

import pytest

from rackwright.lab.hardware import description as machines
from rackwright.operations.up.stages import SKIPPABLE

from bmcs import PASSWORD
from recorded_bmcs import (
    DELL,
    DOMAINS,
    LOOPBACK,
    MODE,
    RECORDINGS,
    ROOT,
    SPAN,
    TARGET,
    RefusalError,
    recorded,
    ref,
    served,
)
from support import cluster, fleet, reference


def described(name):
    """The BMC of one of the lab's machines. One with no recording borrows the DGX H100's."""
    machine = machines.description(name)
    bmc = recorded(machine.bmc.recording or "nvidia_viking")
    bmc.needs_etag, bmc.needs_boot_mode = machine.bmc.needs_etag, machine.bmc.needs_boot_mode
    if machine.bmc.limit_exception:
        assert bmc.power_limit["LimitException"] == machine.bmc.limit_exception
    if not machine.bmc.recording:
        bmc.resources[bmc.system]["Manufacturer"] = machine.dmi["sys_vendor"]
        bmc.resources[bmc.system]["Model"] = machine.dmi["product_name"]
    if machine.bmc.power_cap == "node-manager":
        bmc.update_node_manager()
    return bmc


MACHINES = [name for name in machines.described() if machines.description(name).bmc]
EVERY_BMC = [
    *(pytest.param(recorded, name, id=name) for name in RECORDINGS),
    *(pytest.param(described, name, id=name) for name in MACHINES),
]


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as servers:
        places = {}

        def place(bmc):
            if bmc not in places:
                places[bmc] = servers.enter_context(served(bmc, tmp_path / f"bmc{len(places)}"))
            return places[bmc]

        yield place


@pytest.fixture
def write_spec(rackwright, spec, serve, monkeypatch):
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", PASSWORD)
    monkeypatch.setattr("rackwright.operations.boot.power_cap.READ_BACK_SECONDS", 0)
    monkeypatch.setattr("rackwright.operations.boot.bmc_connection.RETRY_SECONDS", 0.01)

    locked = set()

    def write(bmc, cap="9kW", server="dgx-h100", access=None, **sections):
        port, certificate = serve(bmc)
        nodes = [{"name": "n1", "bmc": LOOPBACK}]
        pools = {"gpu": {"server": server, "nodes": nodes, "power_cap": cap}}
        access = {"bmc": {"port": port, "ca": str(certificate)}} | (access or {})
        fabrics = {"oob": {"existing": {"prefix": "127.0.0.0/24"}}}
        path = spec(fleet(cluster(pools, None, access=access, fabrics=fabrics, **sections)))
        if server not in locked:
            rackwright("lock", path)
            locked.add(server)
        return path

    return write


@pytest.fixture
def power(rackwright, write_spec):
    def run(bmc, *words, expect=0, **pool):
        said = rackwright("power", write_spec(bmc, **pool), *words, "--json", expect=expect)
        assert PASSWORD not in said.out + said.err
        return json.loads(said.out)["nodes"][0]

    return run


def dgx():
    bmc = recorded("nvidia_viking")
    bmc.update_node_manager()
    return bmc


def test_every_recording_is_tested():
    folders = (reference("").parent / "hosts/redfish").iterdir()
    assert {folder.name for folder in folders if folder.is_dir()} == set(RECORDINGS)


@pytest.mark.parametrize(("make", "name"), EVERY_BMC)
def test_power_and_boot_device(power, make, name):
    bmc = make(name)
    for action in ("boot-network", "boot-disk", "off"):
        found = power(bmc, action, "--dry-run", "--allow-reboot")
        assert (found["power"], found["boot"], found["changed"]) == ("on", "its own order", True)
    assert not bmc.writes

    power(bmc, "boot-network")
    assert (bmc.boot[TARGET], bmc.boot[SPAN]) == ("Pxe", "Once")
    assert [path for _, path, _ in bmc.writes] == [bmc.overrides]
    assert (MODE in bmc.writes[0][2]["Boot"]) == bmc.needs_boot_mode

    assert power(bmc, "boot-disk")["boot"] == "Pxe"
    assert (bmc.boot[TARGET], bmc.boot[SPAN]) == (
        "Hdd",
        "Once" if name == "lenovo" else "Continuous",
    )
    bmc.writes.clear()
    assert not power(bmc, "boot-disk")["changed"]

    for action in ("cycle", "off", "cycle"):
        power(bmc, action, "--allow-reboot")
    assert [body["ResetType"] for *_, body in bmc.writes] == ["ForceRestart", "ForceOff", "On"]


def test_without_a_lasting_override_the_disk_goes_first_in_the_boot_order(power):
    bmc = recorded("lenovo")
    assert power(bmc, "boot-disk")["changed"]
    order = {"Boot": {"BootOrder": ["Boot0002", "Boot0003"]}}
    assert bmc.writes == [("PATCH", f"{bmc.system}/Pending", order)]
    assert not power(bmc, "boot-disk")["changed"]

    del bmc.resources[f"{bmc.system}/BootOptions"]
    assert "next boot only" in power(bmc, "boot-disk")["note"]
    assert (bmc.boot[TARGET], bmc.boot[SPAN]) == ("Hdd", "Once")


def test_a_disk_override_for_one_boot_is_made_to_last(power):
    bmc = recorded("dell")
    bmc.boot.update({TARGET: "Hdd", SPAN: "Once", MODE: "Legacy"})
    assert power(bmc, "boot-disk")["changed"]
    assert (bmc.boot[SPAN], bmc.boot[MODE]) == ("Continuous", "Legacy")


def test_the_network_is_never_made_the_lasting_boot_device(power):
    bmc = recorded("dell")
    bmc.boot[f"{SPAN}@Redfish.AllowableValues"] = ["Continuous", "Disabled"]
    assert "only once" in power(bmc, "boot-network", expect=1)["error"]
    assert not bmc.writes


def test_an_etag_that_is_only_in_the_body(power):
    bmc = dgx()
    bmc.etag_header = False
    power(bmc, "boot-network")
    assert bmc.boot[TARGET] == "Pxe"


def test_the_kinds_of_reset_come_from_the_action_info(power):
    bmc = recorded("nvidia_gb200")
    kinds = bmc.resources[f"{bmc.system}/ResetActionInfo"]["Parameters"][0]["AllowableValues"]
    kinds.remove("ForceRestart")
    power(bmc, "cycle", "--allow-reboot")
    assert bmc.writes[0][2] == {"ResetType": "PowerCycle"}
    kinds.remove("PowerCycle")
    assert "offers no ForceRestart" in power(bmc, "cycle", "--allow-reboot", expect=1)["error"]


def test_a_dropped_connection_or_a_busy_bmc_is_tried_again(power):
    bmc, seen = recorded("hpe"), []

    def falter(request):
        seen.append(request.command)
        if len(seen) == 3:
            raise RefusalError("The service is busy.", 503)
        if seen.count(request.command) == 1:
            request.reset()
            return True
        return False

    bmc.before_request = falter
    power(bmc, "boot-network")
    assert (bmc.boot[TARGET], seen.count("PATCH")) == ("Pxe", 2)


def test_a_restart_that_is_not_confirmed_is_not_sent_twice(power, monkeypatch):
    monkeypatch.setattr("rackwright.operations.boot.bmc_connection.READ_SECONDS", 2)
    bmc, restarts = recorded("hpe"), []

    def stall(request):
        if request.command == "POST":
            restarts.append(request.path)
            time.sleep(3)
        return request.command == "POST"

    bmc.before_request = stall
    assert "may have done it" in power(bmc, "cycle", "--allow-reboot", expect=1)["error"]
    assert len(restarts) == 1


@pytest.mark.parametrize("way", ["link", "redirect", "proxy"])
def test_the_password_goes_to_no_other_server(power, serve, monkeypatch, way):
    bmc, other, reached = recorded("dell"), recorded("dell"), []
    other.before_request = reached.append
    elsewhere = f"https://{LOOPBACK}:{serve(other)[0]}"
    if way == "proxy":
        monkeypatch.setenv("https_proxy", elsewhere)
        monkeypatch.setenv("no_proxy", "")
        assert power(bmc)["power"] == "on"
    else:
        if way == "link":
            bmc.resources[f"{ROOT}/Systems"]["Members"] = [ref(elsewhere + bmc.system)]
        else:
            bmc.before_request = lambda r: r.answer(307, {}, [("Location", elsewhere + r.path)])
        assert "was not followed" in power(bmc, expect=1)["error"]
    assert not reached


def test_a_redirected_change_is_not_taken_for_done(power):
    bmc = recorded("dell")
    bmc.before_request = lambda r: (
        r.command != "GET" and r.answer(302, {}, [("Location", bmc.system)])
    )
    assert "redirects a change" in power(bmc, "boot-network", expect=1)["error"]


def test_a_refusal_gives_the_reason_and_no_secret(power, caplog):
    caplog.set_level(logging.DEBUG)
    bmc, logins = recorded("dell"), []
    bmc.before_request = lambda request: logins.append(request.headers["Authorization"])
    bmc.read_only.add(TARGET)
    error = power(bmc, "boot-network", expect=1)["error"]
    assert error.endswith(f"{bmc.system}: 400: The property {TARGET} is unknown or read-only.")
    assert "PATCH" in caplog.text
    assert PASSWORD not in caplog.text
    assert logins[0].split()[1] not in caplog.text

    def echo(_):
        raise RefusalError(f"{PASSWORD} has expired.", 403)

    bmc.before_request = echo
    assert "*** has expired" in power(bmc, expect=1)["error"]


@pytest.mark.parametrize("nonsense", [[], {"Members": [1]}, {"Members": 1}, "text"])
def test_an_answer_that_is_not_redfish(power, nonsense):
    bmc = recorded("dell")
    bmc.before_request = lambda request: request.answer(200, nonsense)
    assert f"the BMC at {LOOPBACK}" in power(bmc, expect=1)["error"]


def test_the_command_line_starts_without_sushy():
    code = "import sys, rackwright.cli, rackwright.operations.up.runner; sys.exit('sushy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


REFUSED = {
    "nvidia_viking": "firmware (23.11.20). Update it to 24",
    "nvidia_gb200": "offers no power limit",
    "supermicro": "offers no power limit",
}


@pytest.mark.parametrize(("make", "name"), EVERY_BMC)
def test_a_cap_never_arms_a_power_off(power, make, name):
    bmc = make(name)
    none = make is described and machines.description(name).bmc.power_cap == "none"
    if cause := REFUSED.get(name, none and "offers no power limit"):
        error = power(bmc, "cap", expect=1)["error"]
        assert cause in error
        assert "or remove 'power_cap'" in error
        assert not bmc.writes
        return
    assert power(bmc, "cap", "--dry-run", cap="1300W")["changed"]
    assert not bmc.writes
    assert power(bmc, "cap", cap="1300W")["changed"]
    assert not bmc.armed_limits
    if name.startswith("dell"):
        attributes = bmc.resources[DELL]["Attributes"]
        assert attributes["ServerPwr.1.PowerCapSetting"] == "Enabled"
        assert attributes["ServerPwr.1.PowerCapValue"] == 1300
        assert bmc.power_limit["LimitException"] == "LogEventOnly"
    elif name.startswith("dgx"):
        assert [domain["Capabilities"]["Max"] for domain in bmc.custom_domains] == [1300]
    else:
        assert bmc.power_limit["LimitInWatts"] == 1300
    bmc.writes.clear()
    assert not power(bmc, "cap", cap="1300W")["changed"]
    assert not bmc.writes


def test_a_dgx_gets_one_domain_and_keeps_the_sites(power):
    bmc = dgx()
    theirs = bmc.resources[f"{DOMAINS}/0"] | {"Name": "night", "Capabilities": {"Min": 4000}}
    bmc.add(DOMAINS, "10", theirs)
    power(bmc, "cap")
    power(bmc, "cap", cap="8501W")
    ours = bmc.custom_domains[1]
    assert (ours["Id"], ours["Capabilities"]) == ("11", {"Max": 8501, "Min": 4000})
    ours["Status"]["State"] = "Disabled"
    assert power(bmc, "cap", cap="8501W")["changed"]
    assert [write[:2] for write in bmc.writes] == [
        ("POST", DOMAINS),
        *[("PATCH", f"{DOMAINS}/11")] * 2,
    ]


def test_a_domain_that_shows_no_maximum_is_read_from_its_policies(power):
    bmc = dgx()
    power(bmc, "cap", cap="8501W")
    (domain,) = bmc.custom_domains
    del domain["Capabilities"]["Max"]
    assert not power(bmc, "cap", cap="8501W")["changed"]
    del bmc.resources[f"{DOMAINS}/10/Policies"]  # NVIDIA's guide reads each by its number
    assert not power(bmc, "cap", cap="8501W")["changed"]


def test_a_domain_is_no_cap_unless_its_policies_hold_the_limit(power):
    bmc = dgx()
    bmc.ignored.add("Policies")
    assert "shows none in force" in power(bmc, "cap", expect=1)["error"]
    bmc.ignored.clear()
    assert power(bmc, "cap")["changed"]
    bmc.ignored.add("Policies")
    assert "shows 9000 W in force" in power(bmc, "cap", cap="8kW", expect=1)["error"]


def test_a_domain_that_was_made_twice_does_not_keep_the_old_cap(power):
    bmc = dgx()
    power(bmc, "cap", cap="8kW")
    bmc.post(*bmc.writes[0][1:], None)
    power(bmc, "cap")
    assert [domain["Capabilities"]["Max"] for domain in bmc.custom_domains] == [9000, 9000]


def dgx_without_node_manager():
    bmc = recorded("nvidia_viking")
    del bmc.resources[DOMAINS]
    return bmc


def test_without_a_node_manager_the_gpus_share_what_the_rest_leaves(power):
    bmc = dgx_without_node_manager()
    gpus = bmc.add_gpus(8, 200, 1000)
    # A DGX B200 draws 14.3 kW at most, so 6.3 kW without its GPUs.
    assert power(bmc, "cap", server="dgx-b200", cap="12kW")["note"] == "712 W for each GPU"
    assert [gpu["SetPoint"] for gpu in gpus] == [712] * 8
    assert not power(bmc, "cap", server="dgx-b200", cap="12kW")["changed"]
    assert "to 7900W" in power(bmc, "cap", server="dgx-b200", cap="7kW", expect=1)["error"]
    power(bmc, "cap", server="dgx-b200", cap="20kW")
    assert [gpu["SetPoint"] for gpu in gpus] == [1000] * 8
    assert all(path.endswith("EnvironmentMetrics") for _, path, _ in bmc.writes)


@pytest.mark.parametrize(
    ("count", "watts", "cause"),
    [(7, 700, "limits for 7 GPUs"), (8, 1400, "alone draw more"), (0, 700, "no power limit")],
)
def test_gpus_that_do_not_match_the_server_are_not_taken_for_capped(power, count, watts, cause):
    bmc = dgx_without_node_manager()
    bmc.add_gpus(count, 200, watts)
    assert cause in power(bmc, "cap", expect=1)["error"]
    assert not bmc.writes


def with_action(action, watts=None):
    bmc = recorded("lenovo")
    bmc.power_limit.update(LimitException=action, LimitInWatts=watts)
    return bmc


@pytest.mark.parametrize("action", ["HardPowerOff", "Oem", None])
def test_the_action_is_made_harmless_before_the_limit_is_written(power, action):
    bmc = with_action(action)
    bmc.power_limit["LimitException@Redfish.AllowableValues"] = ["HardPowerOff", "NoAction"]
    assert power(bmc, "cap")["note"] == "LimitException is now NoAction"
    assert [body["PowerControl"][0]["PowerLimit"] for *_, body in bmc.writes] == [
        {"LimitException": "NoAction"},
        {"LimitException": "NoAction", "LimitInWatts": 9000},
    ]


@pytest.mark.parametrize("how", ["read_only", "ignored"])
@pytest.mark.parametrize("make", [lambda: recorded("dell"), lambda: with_action("HardPowerOff")])
def test_an_action_that_stays_a_power_off_is_refused(power, make, how):
    bmc = make()
    getattr(bmc, how).add("LimitException")
    error = power(bmc, "cap", expect=1)["error"]
    assert "HardPowerOff" in error
    assert "No cap was set. Set the action" in error
    assert "9000" not in json.dumps(bmc.writes)


def test_an_action_that_comes_back_with_the_limit_is_changed_again(power):
    bmc = with_action("NoAction")

    def revert(change):
        if "LimitInWatts" in json.dumps(change):
            bmc.power_limit["LimitException"] = "HardPowerOff"

    bmc.after_write = revert
    power(bmc, "cap")
    assert bmc.power_limit == {"LimitException": "LogEventOnly", "LimitInWatts": 9000}


def test_a_limit_that_the_bmc_drops_or_cannot_hold_is_an_error(power):
    bmc = recorded("hpe")
    bmc.ignored.add("LimitInWatts")
    assert "shows none in force" in power(bmc, "cap", expect=1)["error"]
    assert "to 898W" in power(recorded("dell"), "cap", cap="800W", expect=1)["error"]


def test_a_power_off_that_is_already_armed_is_disarmed(power):
    bmc = with_action("HardPowerOff", 9000)
    assert power(bmc, "cap", "--dry-run")["changed"]
    assert power(bmc, "cap")["changed"]
    assert bmc.power_limit == {"LimitException": "LogEventOnly", "LimitInWatts": 9000}


@pytest.mark.parametrize(
    ("watts", "left", "said"), [(9000, None, "was removed"), (7000, 7000, "a limit of 7000 W")]
)
def test_only_the_specs_own_armed_limit_is_removed(power, watts, left, said):
    bmc = with_action("HardPowerOff", watts)
    bmc.read_only.add("LimitException")
    error = power(bmc, "cap", expect=1)["error"]
    assert said in error
    assert bmc.power_limit["LimitInWatts"] == left
    assert ("remove 'power_cap'" in error) == (left is None)


def test_an_armed_limit_is_removed_from_a_bmc_that_has_the_newer_kind_too(power):
    bmc, metrics = with_action("HardPowerOff", 9000), f"{ROOT}/Chassis/1/EnvironmentMetrics"
    bmc.resources[f"{ROOT}/Chassis/1"]["EnvironmentMetrics"] = ref(metrics)
    bmc.resources[metrics] = {"PowerLimitWatts": {"ControlMode": "Disabled", "SetPoint": 0}}
    bmc.read_only.add("LimitException")
    assert "was removed" in power(bmc, "cap", expect=1)["error"]
    assert bmc.power_limit["LimitInWatts"] is None


def test_a_dells_armed_cap_is_disabled(power):
    bmc = recorded("dell")
    bmc.read_only.add("LimitException")
    attributes = bmc.resources[DELL]["Attributes"]
    attributes["ServerPwr.1.PowerCapSetting"] = "Enabled"
    assert "was removed" in power(bmc, "cap", cap="1205W", expect=1)["error"]
    assert attributes["ServerPwr.1.PowerCapSetting"] == "Disabled"


@pytest.mark.parametrize("read_only", [set(), {"LimitException"}])
def test_a_dgxs_armed_chassis_limit_moves_to_a_domain(power, read_only):
    bmc = dgx()
    bmc.power_limit["LimitInWatts"], bmc.read_only = 9000, read_only
    assert power(bmc, "cap")["changed"]
    assert (bmc.power_limit["LimitInWatts"], len(bmc.custom_domains)) == (None, 1)
    assert not power(bmc, "cap")["changed"]


def test_a_dgx_that_cannot_be_capped_is_still_disarmed(power):
    bmc = recorded("nvidia_viking")
    bmc.power_limit["LimitInWatts"] = 8000
    assert "Update it" in power(bmc, "cap", expect=1)["error"]
    assert bmc.power_limit["LimitException"] == "LogEventOnly"
    bmc.update_node_manager()
    power(bmc, "cap", cap="8kW")
    assert (bmc.power_limit["LimitInWatts"], len(bmc.custom_domains)) == (None, 1)


def test_a_dgx_that_cannot_be_disarmed_says_so(power):
    bmc = dgx()
    bmc.power_limit["LimitInWatts"], bmc.read_only = 9000, {"LimitException", "LimitInWatts"}
    assert "still holds a limit of 9000 W" in power(bmc, "cap", expect=1)["error"]


@pytest.fixture
def up(rackwright, write_spec, monkeypatch, tmp_path):
    """The boot stage alone. In place of an install, the nodes that it would start are listed."""
    module = import_module("rackwright.operations.boot.install")

    def run(bmc, started, expect=0):
        names = []

        def install(_project, _plan, nodes, *_, **__):
            names.extend(node.name for node in nodes)
            started()
            return module.InstallResult(started=len(nodes))

        monkeypatch.setattr(module, "install", install)
        boot = {
            "server": "10.0.0.5",
            "public_key": "ssh-ed25519 AAAA ops",
            "source": "https://mirror.example.com/debian",
        }
        (tmp_path / "known_hosts").touch()
        access, software = {"known_hosts": "known_hosts"}, {"os": "debian-12"}
        path = write_spec(bmc, access=access, boot=boot, software=software)
        skipped = [word for stage in SKIPPABLE if stage != "boot" for word in ("--skip", stage)]
        said = rackwright("up", path, "--yes", *skipped, expect=expect)
        return names, said.out + said.err

    return run


def test_up_does_not_start_a_node_that_cannot_be_capped(up):
    names, said = up(recorded("supermicro"), lambda: None, expect=1)
    assert names == []
    assert "offers no power limit" in said


def test_up_caps_the_gpus_once_the_node_is_on(up):
    bmc, gpus = dgx_without_node_manager(), []
    bmc.resources[bmc.system]["PowerState"] = "Off"
    names, said = up(bmc, lambda: gpus.extend(bmc.add_gpus(8, 200, 700)))
    assert names == ["n1"]
    assert "1 caps set" in said
    assert [gpu["SetPoint"] for gpu in gpus] == [550] * 8
