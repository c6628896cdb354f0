"""`boot`, with real SSH, the real boot service and real BMCs' recordings. IPMI is simulated.

The rival has the node's address, and has taken the operator's public key from what the node fetches.
"""

import json
import subprocess
from contextlib import contextmanager

import pytest

from rackwright.core import assets
from rackwright.operations.boot import enrolment
from rackwright.runners.ansible import PlaybookResult, Playbooks
from rackwright.runners.tools.cache import run

import simulated_ipmi
from bmcs import PASSWORD
from lab_support import eventually
from recorded_bmcs import LOOPBACK, RECORDINGS, recorded, served
from ssh_machines import Machine, Network
from support import cluster, fleet

SERVER, ADDRESS, URL = "192.0.2.2", "192.0.2.10", "http://192.0.2.2:8069/node"
FILES = {"boot.ipxe": "#!ipxe\nkernel\n", "before.sh": "before", "after.sh": "after"}
BMC_LIT = {"dell": ("Lit", "Blinking"), "dell_multi_dpu": ("Lit", "Blinking")}


class Site:
    def __init__(self, network, rackwright, spec):
        self.network, self.rackwright, self.spec = network, rackwright, spec
        self.driver = simulated_ipmi.driver(network.folder)
        self.node, self.rival = (Machine(network, name, ADDRESS) for name in ("node", "rival"))
        for machine in (self.node, self.rival):  # each has a BMC of its own
            (machine.root / "led").write_text("Off")
        self.server = server = network.trust(Machine(network, "server", SERVER))
        script = assets.locate("roles/boot_server/files/rackwright_boot.py")
        server.program("rackwright-boot", script.read_text())
        (server.root / "srv/rackwright-boot/a").mkdir(parents=True)
        nodes = {ADDRESS: {"name": "n1", "files": FILES}}
        (server.root / "srv/rackwright-boot/a/nodes.json").write_text(json.dumps(nodes))
        network.enter_context(server.running())
        serve = server.inside("/usr/local/sbin/rackwright-boot", "serve", 8069)
        service = network.enter_context(subprocess.Popen(serve, stderr=subprocess.DEVNULL))
        network.callback(service.terminate)
        run(network.inside("ip", "address", "add", f"{ADDRESS}/32", "dev", "lo"))
        assert eventually(lambda: self.fetch("boot.ipxe"))

    def arm(self, maker="nvidia_viking"):
        """With no `maker`, the spec has no BMC login."""
        access = dict(self.network.access)
        if maker:
            self.bmc = bmc = recorded(maker)
            system = bmc.resources[bmc.system]
            system["PowerState"] = "Off"

            def show(_):
                lit = (self.node.root / "led").read_text() == "Lit"
                if "IndicatorLED" in system:
                    system["IndicatorLED"] = BMC_LIT.get(maker, ("Off", "Lit"))[lit]

            bmc.before_request = show
            port, ca = self.network.enter_context(served(bmc, self.network.folder / "bmc"))
            access["bmc"] = {"port": port, "ca": str(ca)}
        node = {"name": "n1", "address": ADDRESS, "bmc": LOOPBACK, "macs": "52:54:00:00:00:10"}
        design = cluster(
            {"cpu": {"server": "cpu-80", "nodes": [node]}},
            None,
            fabrics={
                "management": {"existing": {"prefix": "192.0.2.0/24"}},
                "oob": {"existing": {"prefix": "127.0.0.0/24"}},
            },
            access=access,
            software={"os": "debian-12"},
            boot={"server": SERVER, "public_key": self.network.public_key, "source": URL},
        )
        self.rackwright("lock", self.spec(fleet(design)))
        assert self.boot("--timeout=0", expect=1)[0] == "armed"

    def fetch(self, name, *options):
        """From the node's address, whichever machine has it."""
        curl = ["curl", "-s", "--noproxy", "*", "--interface", ADDRESS, *options, f"{URL}/{name}"]
        return subprocess.run(self.network.inside(*curl), capture_output=True, text=True).stdout  # noqa: PLW1510

    @contextmanager
    def installed(self, machine, **options):
        assert self.fetch("after.sh") == "after"
        self.fetch("installed", "--data", machine.host_key)
        with machine.running(**{"preload": self.driver} | options):
            yield

    def boot(self, *options, expect=0):
        said = self.rackwright("boot", "fleet.yaml", "--json", *options, expect=expect)
        assert said.out, said.err
        (node,) = json.loads(said.out)["nodes"]
        return node["state"], node["detail"]

    @property
    def enrolled(self):
        lines = self.network.known_hosts.read_text().splitlines()
        return [line.removeprefix(f"{ADDRESS} ") for line in lines if line.startswith(ADDRESS)]


@pytest.fixture
def site(tmp_path, monkeypatch, rackwright, spec):
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", PASSWORD)
    monkeypatch.setattr(enrolment, "PAUSES", (0, 0))
    monkeypatch.setattr(
        Playbooks, "run", lambda *_: PlaybookResult()
    )  # the boot server is set up already
    with Network(tmp_path / "site", monkeypatch) as network:
        yield Site(network, rackwright, spec)


def fingerprint(machine):
    return run(["ssh-keygen", "-lf", machine.root / "host_key.pub"]).split()[1]


def test_a_rival_that_reports_first_is_refused_and_the_node_is_enrolled_after_it(site):
    site.arm()
    assert site.fetch("boot.ipxe") == FILES["boot.ipxe"]
    with site.installed(site.rival):
        state, why = site.boot(expect=1)
    assert (state, site.enrolled) == ("unproven", [])
    assert "does not control its BMC's identify LED" in why
    assert site.fetch("boot.ipxe") == "#!ipxe\nexit 1\n"
    with site.installed(site.node):
        assert site.boot() == ("up", "")
        assert site.boot("--status") == ("up", "")
    assert site.enrolled == [site.node.host_key]
    assert (site.node.root / "led").read_text() == "Off"

    with site.rival.running(preload=site.driver):
        site.fetch("installed", "--data", site.rival.host_key)
        assert site.boot(expect=1)[0] == "foreign"
    assert site.enrolled == [site.node.host_key]


@pytest.mark.parametrize("maker", RECORDINGS)
def test_each_makers_bmc_can_be_the_witness(site, maker, monkeypatch):
    monkeypatch.setattr(enrolment, "ROUNDS", 2)
    site.arm(maker)
    with site.installed(site.node):
        assert site.boot() == ("up", "")
    assert site.enrolled == [site.node.host_key]


@pytest.mark.parametrize(
    ("lack", "why"),
    [("login", "no BMC login"), ("LED", "shows no identify LED"), ("IPMI", "cannot use IPMI")],
)
def test_without_a_witness_only_the_operators_fingerprint_enrols_a_key(site, lack, why):
    site.arm(None if lack == "login" else "hpe")
    if lack == "LED":
        del site.bmc.resources[site.bmc.system]["IndicatorLED"]
    stated = f"--host-key=n1={fingerprint(site.node)[:27]}"
    with site.installed(site.rival):
        assert "has another key than" in site.boot(stated, expect=1)[1]
    with site.installed(site.node, **({"preload": ""} if lack == "IPMI" else {})):
        state, said = site.boot(expect=1)
        assert (state, why in said, "--host-key n1=" in said) == ("unproven", True, True)
        site.boot(stated, "--dry-run")
        assert site.enrolled == []
        assert site.boot(stated) == ("up", "")
    assert site.enrolled == [site.node.host_key]


def test_an_installer_that_still_answers_ssh_is_waited_for(site):
    site.arm()
    with site.installed(site.node, keys="none"):
        state, why = site.boot("--timeout=0", expect=1)
    assert (state, "Permission denied" in why, site.enrolled) == ("installed", True, [])


def test_a_false_report_does_not_keep_the_node_from_being_installed(site):
    site.arm()
    site.fetch("installed", "--data", "")
    assert site.boot("--timeout=0", expect=1)[0] == "installed"
    again = ("--timeout=0", "--limit=n1", "--reinstall", "--allow-reboot")
    assert site.boot(*again, expect=1)[0] == "armed"
    assert site.fetch("boot.ipxe") == FILES["boot.ipxe"]


def test_the_users_ssh_settings_lend_a_rival_nothing(site, tmp_path, monkeypatch):
    site.arm()
    shared = f"ControlMaster auto\nControlPersist 5\nControlPath {tmp_path}/shared\n"
    site.network.config.write_text(f"Host {ADDRESS}\nForwardAgent yes\n{shared}")
    site.rival.program("python3", f'#!/bin/sh\necho "[$SSH_AUTH_SOCK]" >{tmp_path}/agent\n')
    monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "socket"))
    with subprocess.Popen(["ssh-agent", "-Da", tmp_path / "socket"]) as agent:
        try:
            with site.installed(site.rival):
                assert site.boot(expect=1)[0] == "unproven"
                assert not (tmp_path / "shared").exists()
        finally:
            agent.terminate()
    assert (tmp_path / "agent").read_text() == "[]\n"
