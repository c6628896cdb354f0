"""SIMULATED BMCs, which switch the lab's machines on and off over Redfish, with TLS and a login.

They have the part of DMTF's ComputerSystem schema that this takes. One server answers at the
address of each.
"""

import base64
import hashlib
import json
import ssl
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from rackwright.core.files import write_atomic
from rackwright.lab.layout import BMC_AUTHORITY, Layout

_SYSTEMS = "/redfish/v1/Systems"
_SYSTEM = f"{_SYSTEMS}/1"
_RESET = f"{_SYSTEM}/Actions/ComputerSystem.Reset"
_POWERED = {"On": True, "ForceOff": False}


def install(folder: Path, layout: Layout) -> None:
    """Give the BMCs a certificate, and leave its authority where the spec names it."""
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import load_pem_private_key
    from cryptography.x509 import load_pem_x509_certificate

    from rackwright.project.tls import authority as tls

    if not (addresses := [machine.bmc for machine in layout.machines.values() if machine.bmc]):
        return
    kept, now = folder / "bmc-authority.pem", datetime.now(UTC)
    if not kept.exists():
        new = ec.generate_private_key(ec.SECP256R1())
        name = tls.distinguished_name("Simulated", "", "BMCs")
        certificate = tls.root_certificate(new, name, now - tls.CLOCK_SKEW)
        write_atomic(kept, tls.private_pem(new) + tls.pem([certificate]), 0o600)
    key = load_pem_private_key(kept.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    root = (load_pem_x509_certificate(kept.read_bytes()),)
    issued = tls.Authority("Simulated", key, root, root, now).issue("BMC", addresses)
    write_atomic(folder / "bmc.pem", issued.key + issued.chain, 0o600)
    write_atomic(layout.spec.parent / BMC_AUTHORITY, tls.pem(root))


def serve(folder: Path, applied: Callable[[], Layout], at: tuple[str, int]) -> ThreadingHTTPServer:
    """Start the simulated BMCs, and return their server.

    `applied` returns the layout in force. A request changes the layout that is wanted.
    """
    editing = Lock()

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):  # such as a client that does not trust the certificate
                super().handle()

        def do_GET(self) -> None:
            if not (name := self._machine()):
                return
            machine = applied().machines[name]
            assert machine.hardware
            reset = {"target": _RESET, "ResetType@Redfish.AllowableValues": list(_POWERED)}
            system = {
                "Id": "1",
                "Name": "Simulated",
                "UUID": machine.hardware.dmi["product_uuid"].upper(),
                "PowerState": "On" if machine.powered else "Off",
                "Boot": {},
                "Actions": {"#ComputerSystem.Reset": reset},
            }
            resource = {_SYSTEMS: {"Members": [{"@odata.id": _SYSTEM}]}, _SYSTEM: system}.get(
                self.path
            )
            self._answer(200 if resource else 404, resource)

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not (name := self._machine()):
                return
            if is_known := self.path == _RESET and body.get("ResetType") in _POWERED:
                with editing:
                    layout = Layout.read(folder)
                    layout.machines[name].powered = _POWERED[body["ResetType"]]
                    layout.write(folder)
            self._answer(200 if is_known else 400)

        def _machine(self) -> str | None:
            """Return the machine whose BMC is asked, or refuse the request."""
            address, machines = self.connection.getsockname()[0], applied().machines
            name = next((name for name, m in machines.items() if m.bmc == address), None)
            login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
            if name and hashlib.sha256(login).hexdigest() == machines[name].bmc_login:
                return name
            self._answer(401)
            return None

        def _answer(self, status: int, document: object = None) -> None:
            content = json.dumps(document or {}).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, format: str, *args: object) -> None:
            """Log nothing, since requests would drown the machines' own lines."""

    class Server(ThreadingHTTPServer):
        def get_request(self) -> tuple[ssl.SSLSocket, Any]:
            """Accept a connection, with the certificate that `lab up` has last written."""
            connection, peer = super().get_request()
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(folder / "bmc.pem")
            secured = context.wrap_socket(connection, True, do_handshake_on_connect=False)
            return secured, peer

    server = Server(at, Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return server
