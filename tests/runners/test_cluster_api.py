"""Who the client logs in as, and where. The server here is on loopback, and repeats the request."""

import base64
import json
import logging
import os
import ssl
import sys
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
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.paths.append(self.path)
        is_busy = self.path == "/busy" and self.server.paths.count("/busy") < 3
        self.send_response(429 if is_busy or self.path == "/eviction" else 200)
        if is_busy:
            self.send_header("Retry-After", "0")
        self.end_headers()
        headers = {name.lower(): self.headers.get_all(name) for name in self.headers}
        self.wfile.write(json.dumps(headers | {"body": body}).encode())

    def do_PATCH(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()


class Proxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.logins.append(self.headers["Proxy-Authorization"])
        self.send_error(403)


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

    def write(name, user=None, authority="ca.crt", proxy=None, **context):
        cluster = {"server": write.server, "certificate-authority": authority}
        cluster |= {"proxy-url": proxy} if proxy else {}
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
        write.server, write.paths = f"https://127.0.0.1:{http.server_port}", []
        http.paths = write.paths
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield write
        http.shutdown()


@pytest.fixture
def proxy():
    with HTTPServer(("127.0.0.1", 0), Proxy) as http:
        http.logins = []
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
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


def test_a_misplaced_token_is_not_quoted(kubeconfig):
    path = kubeconfig("one")
    path.write_text(path.read_text().replace("  user:\n    token:", "  token:"))
    with pytest.raises(StepFailedError, match="Expected key user") as raised:
        connect_with(path)
    assert "token-of" not in str(raised.value)


def test_an_empty_file_among_several_is_passed_over(kubeconfig, tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'empty'}{os.pathsep}{kubeconfig('one')}")
    assert connect_with(None).find("/")["authorization"] == ["Bearer token-of-one"]


def test_a_token_loses_its_newline_and_is_never_quoted(kubeconfig):
    api = connect_with(kubeconfig("one", {"token": "hunter2\n"}))
    assert api.find("/")["authorization"] == ["Bearer hunter2"]
    with pytest.raises(ApiError, match="not one line") as raised:
        connect_with(kubeconfig("two", {"token": "hunter2\nmore"})).find("/")
    assert "hunter2" not in str(raised.value)


def test_a_login_plugin_that_fails_stops_the_request(kubeconfig, tmp_path):
    version = "client.authentication.k8s.io/v1"
    status = {"token": "brief", "expirationTimestamp": "2000-01-01T00:00:00Z"}
    credential = tmp_path / "credential"
    credential.write_text(
        json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    )
    words = ["-c", f"print(open({str(credential)!r}).read())"]
    plugin = {"apiVersion": version, "command": sys.executable, "args": words}
    path = kubeconfig("one", {"token": None, "exec": plugin})
    path.write_text(path.read_text().replace("    token: null\n", ""))
    api = connect_with(path)
    assert api.find("/")["authorization"] == ["Bearer brief"]
    credential.unlink()
    with pytest.raises(ApiError, match=r"login plugin .* failed"):
        api.find("/")
    with pytest.raises(StepFailedError, match=r"login plugin .* failed"):
        connect_with(path)
    assert kubeconfig.paths == ["/"]


def test_an_oidc_issuer_that_is_not_trusted_is_not_asked(kubeconfig):
    claims = base64.urlsafe_b64encode(b'{"exp": 1000}').decode().rstrip("=")
    config = {"id-token": f"a.{claims}.c", "idp-issuer-url": kubeconfig.server}
    config |= {"client-id": "a", "client-secret": "b", "refresh-token": "c"}
    path = kubeconfig("one", {"auth-provider": {"name": "oidc", "config": config}})
    before = path.read_text()
    with pytest.raises(StepFailedError, match=r"OIDC issuer gave no token \(SSLError\)"):
        connect_with(path)
    assert (kubeconfig.paths, path.read_text()) == ([], before)


def test_loopback_is_reached_without_the_environments_proxy(kubeconfig, proxy, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_port}")
    assert connect_with(kubeconfig("one")).find("/")
    assert not proxy.logins


def test_the_kubeconfigs_proxy_is_used_with_its_login_despite_no_proxy(kubeconfig, proxy):
    path = kubeconfig("one", proxy=f"http://ada:p%40ss@127.0.0.1:{proxy.server_port}")
    with pytest.raises(ApiError, match="403") as raised:
        connect_with(path).find("/")
    assert set(proxy.logins) == {f"Basic {base64.b64encode(b'ada:p@ss').decode()}"}
    assert "ada" not in str(raised.value)


def test_a_write_is_sent_again_only_if_the_server_asks_for_that(kubeconfig):
    api = connect_with(kubeconfig("one"))
    assert api.request("POST", "/busy", {"a": 1})["body"] == '{"a": 1}'
    with pytest.raises(ApiError) as raised:
        api.request("POST", "/eviction", {})
    assert raised.value.status == 429
    assert kubeconfig.paths == ["/busy", "/busy", "/busy", "/eviction"]


def test_a_body_reads_the_same_as_json_and_as_yaml(kubeconfig):
    manifest = {"command": "echo \U0001f680 \xe9 \x7f\x85\u2028"}
    body = connect_with(kubeconfig("one")).request("PATCH", "/", manifest)["body"]
    assert json.loads(body) == yaml.load(body, yaml.CSafeLoader) == manifest
