"""How the health pods log in, to servers on loopback whose certificates are made here."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from rackwright.agent.fencing import alerts
from rackwright.agent.fencing.settings import AlertSource
from rackwright.agent.kube import ApiError, HttpApi

from certificates import bare_certificate


@pytest.fixture
def server(tmp_path):
    """Its certificates have no key identifiers. It gives `answer` to the token `mine`."""
    for name in ("ca", "other"):
        bare_certificate(tmp_path, name, "-addext basicConstraints=critical,CA:TRUE")
    bare_certificate(
        tmp_path, "api", "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    )
    (tmp_path / "token").write_text("mine\n")
    own = SimpleNamespace(answer={"kind": "Node"}, logins=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            own.logins.append(self.headers["Authorization"])
            self.send_response(200 if own.logins[-1] == "Bearer mine" else 401)
            self.end_headers()
            self.wfile.write(json.dumps(own.answer).encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "api.crt", tmp_path / "api.key")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.socket = context.wrap_socket(http.socket, server_side=True)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        own.url = f"https://127.0.0.1:{http.server_port}"
        yield own
        http.shutdown()


def test_an_authority_without_key_identifiers_is_trusted_and_no_other(
    server, tmp_path, monkeypatch
):
    usual = ssl.create_default_context

    def as_in_python_313(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_313)
    token = tmp_path / "token"
    assert HttpApi(server.url, tmp_path / "ca.crt", token=token).find("/") == server.answer
    with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
        HttpApi(server.url, tmp_path / "other.crt", token=token).find("/")


def test_openshifts_alertmanager_gets_the_token_only_once_it_is_verified(server, tmp_path):
    firing = {"startsAt": "", "annotations": {}, "status": {"state": "active"}}
    server.answer = [
        firing | {"fingerprint": name, "labels": {"alertname": name}} for name in ("Ours", "Theirs")
    ]
    source = AlertSource(server.url, ("Ours",), str(tmp_path))
    (tmp_path / "other.crt").replace(tmp_path / "service-ca.crt")
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        alerts._read(source)
    assert server.logins == []
    (tmp_path / "ca.crt").replace(tmp_path / "service-ca.crt")
    (event,) = alerts._read(source)
    assert event.text.startswith("Ours")
