"""The challenge by which a BMC proves a host key. tests/validators/test_enrolment.py has it whole."""

import itertools
import random
import socket

import pytest

from rackwright.operations.boot import enrolment
from rackwright.operations.boot.bmc_connection import Connection, links

from bmcs import PASSWORD, emulated_bmc, free_port
from simulated_ipmi import qemu_bmc
from support import cluster, fleet


class Led:
    def __init__(self, names=("Off", "Lit")):
        self.names, self.lit, self.steps = names, False, []

    def switch(self, lit):
        self.lit = lit
        self.steps.append(lit)

    def read(self):
        return self.names[self.lit]


@pytest.mark.parametrize("names", [("Off", "Lit"), ("Lit", "Blinking"), (False, True)])
def test_the_holder_of_the_led_passes_a_sequence_that_is_new_each_time(names):
    first, second = Led(names), Led(names)
    assert all(enrolment.follows(led.switch, led.read, 0) for led in (first, second))
    assert len(first.steps) == enrolment.ROUNDS + 2
    assert first.steps != second.steps


@pytest.mark.parametrize(
    "readings",
    [
        itertools.repeat("Off"),
        itertools.repeat("Lit"),
        itertools.cycle(["Lit", "Off"]),
        iter(lambda chance=random.Random(1): chance.choice(["Lit", "Off"]), None),
    ],
    ids=["off", "lit", "blinking", "switched by another challenge"],
)
def test_an_led_that_does_not_obey_never_passes(readings):
    assert not any(enrolment.follows(Led().switch, readings.__next__, 0) for _ in range(500))


def test_a_bmc_that_is_slow_to_show_a_change_gets_a_longer_pause(monkeypatch):
    led, shown = Led(), [False]

    def shell(command, _):
        led.switch(not command.endswith(" 0"))
        return ""

    def sleep(seconds):
        shown[0] = led.lit if seconds >= 5 else shown[0]

    monkeypatch.setattr(enrolment.time, "sleep", sleep)
    enrolment._challenge(lambda: shown[0], shell)
    assert not led.lit


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--host-key=a-gpu-01=SHA256:" + "a" * 43], "did you mean 'a-gpu-001'"),
        (["--host-key=a-gpu-001=SHA256:short"], "at least the first 20"),
        (["--host-key=a-gpu-001"], "is not a fingerprint"),
        (["--host-key=a-gpu-001=x", "--reinstall", "--limit=a-gpu-001"], "remove --reinstall"),
    ],
)
def test_a_mistaken_fingerprint_is_refused(rackwright, spec, tmp_path, options, said):
    boot = {"server": "192.0.2.2", "public_key": "ssh-ed25519 AAAA", "source": "https://a.invalid"}
    (tmp_path / "keys").touch()
    design = cluster(1, access={"known_hosts": "keys"}, software={"os": "debian-12"}, boot=boot)
    rackwright("lock", spec(fleet(design)))
    assert said in rackwright("boot", "fleet.yaml", *options, expect=2).err


def test_the_emulators_led_follows_what_a_guest_sends_to_its_bmc(tmp_path):
    """The two halves of the installer suite's BMC, with QEMU's side of the wire written out."""
    (led := tmp_path / "led").write_text("Off")
    port = free_port()
    with (
        emulated_bmc(tmp_path / "bmc", "127.0.0.1", port, led=led) as ca,
        qemu_bmc(tmp_path / "ipmi", led),
        socket.socket(socket.AF_UNIX) as guest,
    ):
        redfish = Connection("127.0.0.1", port, "admin", PASSWORD, ca=str(ca))
        (system,) = links(redfish.get("/redfish/v1/Systems"), "Members")
        assert redfish.get(system)["IndicatorLED"] == "Off"
        guest.connect(str(tmp_path / "ipmi"))
        guest.sendall(bytes.fromhex("ff01a1 aab0 00 04 ff 5d a0"))
        assert guest.recv(20) == bytes.fromhex("aab0 04 04 00 58 a0")
        assert redfish.get(system)["IndicatorLED"] == "Lit"
