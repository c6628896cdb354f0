"""Who the client logs in as, and where. The server here is on loopback, and repeats the request."""

import json
import logging
import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from rackwright.agent.kube import ApiError
from rackwright.core.errors import StepFailedError
from rackwright.runners.cluster_api import connect_with

from certificates import bare_certificate


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        names = {name.lower() for name in self.headers}
        self.wfile.write(json.dumps({n: self.headers.get_all(n) for n in names}).encode())

    def do_PATCH(self):
        self.do_GET()


@pytest.fixture
def kubeconfig(tmp_path, monkeypatch):
    """Writes one for the server, whose certificates have no key identifiers."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
    for name in ("ca", "other"):
        bare_certificate(tmp_path, name, "-addext basicConstraints=critical,CA:TRUE")
    bare_certificate(
        tmp_path, "api", "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "api.crt", tmp_path / "api.key")

    def write(name, user=None, authority="ca.crt", **context):
        server = f"https://127.0.0.1:{http.server_port}"
        cluster = {"server": server, "certificate-authority": authority}
        config = {
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": f"token-of-{name}"} | (user or {})}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name} | context}],
        }
        (tmp_path / name).write_text(yaml.safe_dump(config))
        return tmp_path / name

    with HTTPServer(("127.0.0.1", 0), Echo) as http:
        http.socket = tls.wrap_socket(http.socket, server_side=True)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield write
        http.shutdown()


@pytest.mark.parametrize("method", ["GET", "PATCH"])
def test_a_user_who_impersonates_does_not_act_with_the_tokens_own_rights(kubeconfig, method):
    user = {"as": "ada", "as-groups": ["speech", "vision"], "as-user-extra": {"a/b": ["c"]}}
    headers = connect_with(kubeconfig("one", user)).request(method, "/")
    assert {name: value for name, value in headers.items() if "impersonate" in name} == {
        "impersonate-user": ["ada"],
        "impersonate-group": ["speech", "vision"],
        "impersonate-extra-a%2fb": ["c"],
    }


def test_of_several_files_the_first_chooses_the_context(kubeconfig, monkeypatch):
    files = kubeconfig("one", namespace="speech"), kubeconfig("two")
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    for api, token, namespace in (
        (connect_with(None), "one", "speech"),
        (connect_with(None, "two"), "two", "default"),
        (connect_with(None, namespace="vision"), "one", "vision"),
    ):
        assert api.request("GET", "/")["authorization"] == [f"Bearer token-of-{token}"]
        assert api.path("Pod") == f"/api/v1/namespaces/{namespace}/pods"


def test_an_authority_without_key_identifiers_is_trusted_and_no_other(kubeconfig, monkeypatch):
    usual = ssl.create_default_context

    def as_in_python_313(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_313)
    assert connect_with(kubeconfig("one")).find("/")
    with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
        connect_with(kubeconfig("two", authority="other.crt")).find("/")


def test_a_kubeconfig_that_is_missing_or_broken_is_not_quoted(kubeconfig):
    with pytest.raises(StepFailedError, match="no usable kubeconfig: no file was found"):
        connect_with(None)
    path = kubeconfig("one")
    with pytest.raises(StepFailedError, match="name absent"):
        connect_with(path, "absent")
    path.write_text(path.read_text().replace("token-of-one", "[token-of-one"))
    with pytest.raises(StepFailedError, match="cannot be parsed") as raised:
        connect_with(path)
    assert "token-of" not in str(raised.value)


def test_the_log_has_each_request_without_its_login_or_body(kubeconfig, caplog):
    caplog.set_level(logging.DEBUG, "rackwright")
    connect_with(kubeconfig("one")).request("PATCH", "/secret", {"data": "hunter2"})
    assert "/secret: 200" in caplog.text
    assert "token-of" not in caplog.text
    assert "hunter2" not in caplog.text
