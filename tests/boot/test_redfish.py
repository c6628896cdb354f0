"""`rackwright power`, against an emulator on loopback."""

import hashlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bmcs import PASSWORD, emulated_bmc, free_port
from certificates import self_signed
from lab_support import eventually
from support import cluster, fleet

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    port = free_port()
    with emulated_bmc(tmp_path_factory.mktemp("bmc") / "one", LOOPBACK, port) as certificate:
        yield port, certificate


@pytest.fixture
def power(rackwright, spec, monkeypatch):
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", PASSWORD)

    def run(port, ca, *words, node=None, expect=0):
        nodes = [{"name": "n1", "bmc": LOOPBACK} | (node or {})]
        pools = {"gpu": {"server": "dgx-h100", "nodes": nodes, "power_cap": "8kW"}}
        access = {"bmc": {"port": port} | ({"ca": str(ca)} if ca else {})}
        fabrics = {"oob": {"existing": {"prefix": "127.0.0.0/24"}}}
        path = spec(fleet(cluster(pools, None, access=access, fabrics=fabrics)))
        rackwright("lock", path)
        said = rackwright("power", path, *words, "--json", expect=expect)
        assert PASSWORD not in said.out + said.err
        return json.loads(said.out)["nodes"][0] if said.out else said.err

    return run


def test_boot_order_and_power(emulator, power):
    assert power(*emulator, "on", "--dry-run")["changed"]
    assert power(*emulator, "boot-network")["power"] == "off"
    assert power(*emulator, "on")["boot"] == "Pxe"
    assert eventually(lambda: power(*emulator)["power"] == "on")
    assert not power(*emulator, "on")["changed"]
    for action in ("off", "cycle"):
        assert "--allow-reboot" in power(*emulator, action, expect=1)["error"]
    assert power(*emulator, "boot-disk")["changed"]
    assert power(*emulator, "cycle", "--allow-reboot")["boot"] == "Hdd"
    assert (emulator[1].parent / "log").read_text().count("POST /redfish") == 2, "on, and cycle"


def test_a_certificate_is_verified_by_authority_or_fingerprint(emulator, power):
    port, certificate = emulator
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).hexdigest()
    assert "not trusted" in power(port, None, expect=1)["error"]
    assert (
        "not trusted"
        in power(port, certificate, node={"bmc_fingerprint": "0" * 64}, expect=1)["error"]
    )
    assert power(port, None, node={"bmc_fingerprint": digest.upper()})["error"] is None


def test_a_wrong_or_missing_password_and_a_silent_bmc(emulator, power, monkeypatch):
    assert "does not answer" in power(free_port(), emulator[1], expect=1)["error"]
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", "wrong")
    assert "login was refused" in power(*emulator, expect=1)["error"]
    monkeypatch.delenv("RACKWRIGHT_BMC_PASSWORD")
    assert "RACKWRIGHT_BMC_PASSWORD: is not set" in power(*emulator, expect=2)


@pytest.fixture
def mock(tmp_path):
    """The emulator has no power limits or serial numbers, so this stands in for those."""
    resources = {
        "/redfish/v1/Systems": {"Members": [{"@odata.id": "/board"}, {"@odata.id": "/host"}]},
        "/board": {"SerialNumber": "B1"},
        "/host": {
            "Boot": {},
            "PowerState": "On",
            "SerialNumber": "S1",
            "Links": {"Chassis": [{"@odata.id": "/box"}]},
        },
        "/box": {},
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self, status=200):
            self.send_response(status)
            self.send_header("ETag", '"1"')
            self.end_headers()
            self.wfile.write(json.dumps(resources[self.path]).encode())

        def do_PATCH(self):
            change = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.headers["If-Match"] == '"1"':
                resources[self.path] = change
            self.do_GET(200 if self.headers["If-Match"] else 428)

        def log_message(self, *_):
            pass

    certificate, context = self_signed(tmp_path, LOOPBACK), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, tmp_path / "server.key")
    with HTTPServer((LOOPBACK, 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield (server.server_port, certificate), resources
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("Power", {"PowerControl": [{"PowerLimit": {"LimitInWatts": None}}]}),
        ("EnvironmentMetrics", {"PowerLimitWatts": {"SetPoint": 8000, "ControlMode": "Disabled"}}),
    ],
)
def test_a_power_cap_in_either_schema(mock, power, name, limit):
    bmc, resources = mock
    assert "no power limit" in power(*bmc, "cap", expect=1)["error"]
    resources |= {"/box": {name: {"@odata.id": "/limit"}}, "/limit": limit}
    assert power(*bmc, "cap", "--dry-run")["changed"]
    assert resources["/limit"] == limit
    assert power(*bmc, "cap")["changed"]
    assert "8000" in json.dumps(resources["/limit"])
    assert not power(*bmc, "cap")["changed"]


def test_another_machines_bmc_is_left_alone(mock, power):
    assert power(*mock[0], node={"serial": "s1"})["power"] == "on"
    said = power(*mock[0], "off", "--allow-reboot", node={"serial": "S2"}, expect=1)["error"]
    assert "belongs to S1" in said
