"""Alerts, from the real Alertmanager through the stack's controller to each kind of receiver."""

import datetime
import json
import subprocess
import threading
import urllib.request
from contextlib import contextmanager, suppress

import pytest
import yaml
from controlled_cluster import ControlledCluster

from rackwright.runners.tools.debian import debian_program

from bmcs import free_port
from chat import Chat
from lab_support import eventually
from stack_support import declare_fleet, everything
from support import fleet, upstream

KINDS = ("feishu", "slack", "webhook")
HOT = {"alertname": "GpuHot", "severity": "warning", "node": "n1", "gpu": "3"}


class Alertmanager:
    """With the configuration that the chart gives it, which has no receiver."""

    def __init__(self, folder):
        values = yaml.safe_load((upstream("kube-prometheus-stack") / "values.yaml").read_text())
        (folder / "config").write_text(json.dumps(values["alertmanager"]["config"]))
        self.folder, self.address = folder, f"127.0.0.1:{free_port()}"

    def request(self, path, body=None):
        data, headers = body and json.dumps(body).encode(), {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://{self.address}{path}", data, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.read()

    def _is_ready(self):
        with suppress(OSError):
            return self.request("/-/ready")

    @contextmanager
    def running(self):
        # Debian's build reads its templates from /usr/share.
        unpacked = 'mount --bind "${0%/bin/*}/share" /usr/share && exec "$0" "$@"'
        command = [
            *("unshare", "--mount", "sh", "-c", unpacked),
            debian_program("prometheus-alertmanager", "prometheus-alertmanager", print),
            *(f"--config.file={self.folder}/config", f"--storage.path={self.folder}/data"),
            *(f"--web.listen-address={self.address}", "--cluster.listen-address="),
        ]
        with subprocess.Popen(command) as process:
            try:
                assert eventually(self._is_ready)
                yield
            finally:
                process.kill()

    def fire(self, *label_sets, lasting=3600):
        span = {"startsAt": moment(-60), "endsAt": moment(lasting)}
        notes = {"summary": "GPU 3 of n1 is at 91 °C <!channel>"}
        self.request(
            "/api/v2/alerts", [{"labels": own, "annotations": notes} | span for own in label_sets]
        )

    def silence(self, name):
        matchers = [{"name": "alertname", "value": name, "isRegex": False}]
        silence = {"matchers": matchers, "createdBy": "test", "comment": "known"}
        self.request("/api/v2/silences", silence | {"startsAt": moment(0), "endsAt": moment(3600)})


def moment(seconds):
    return (datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)).isoformat()


@pytest.fixture
def alertmanager(tmp_path_factory):
    return Alertmanager(tmp_path_factory.mktemp("alertmanager"))


@pytest.fixture
def chat():
    with Chat(("127.0.0.1", 0), "the key") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def controlled(alertmanager, chat, tmp_path, monkeypatch):
    def make(**monitoring):
        spec = everything()
        spec["health"]["alertmanager"] = f"http://{alertmanager.address}"
        spec["health"]["notify"] = [
            {"type": kind, "url_env": kind.upper()}
            | ({} if kind == "slack" else {"secret_env": "KEY"})
            for kind in KINDS
        ]
        spec["platform"].setdefault("components", {})["monitoring"] = monitoring
        for name, value in {"KEY": chat.key, **{k.upper(): chat.url(k) for k in KINDS}}.items():
            monkeypatch.setenv(name, value)
        stack = declare_fleet(tmp_path, fleet(spec))["a"]
        settings = stack["ConfigMap", "rackwright-system/health"]["data"]["settings.json"]
        receivers = stack["Secret", "rackwright-system/health"]["stringData"]["receivers.json"]
        return ControlledCluster(monkeypatch, json.loads(settings), json.loads(receivers))

    return make


def test_an_alert_and_its_end_reach_every_kind_of_receiver_once(alertmanager, controlled, chat):
    world = controlled(state="on")
    with alertmanager.running():
        alertmanager.fire(HOT, {"alertname": "Watchdog", "severity": "none"})
        world.wait(30)
        # The receiver keeps only what is rightly signed.
        assert sorted(message["path"] for message in chat.messages) == sorted(KINDS)
        for message in chat.messages:
            text = json.dumps(message["body"], ensure_ascii=False)
            assert "GpuHot (warning): GPU 3 of n1 is at 91 °C" in text
            assert ("<!channel>" in text) == (message["path"] == "webhook")
    world.restart()
    world.wait(300, 10)
    with alertmanager.running():  # it has forgotten the alert, until Prometheus repeats it
        world.wait(100, 10)
        alertmanager.fire(HOT)
        world.wait(300, 10)
        assert chat.events() == [("alert", "GpuHot")]
        alertmanager.fire(HOT, lasting=-1)
        world.wait(200, 10)
    assert chat.events() == [("alert", "GpuHot"), ("resolved", "GpuHot")]
    assert str(chat.messages).count("Resolved: GpuHot node=n1 gpu=3") == len(KINDS)


def test_silences_hold_and_a_storm_is_counted(alertmanager, controlled, chat):
    world = controlled(state="on")
    with alertmanager.running():
        alertmanager.silence("GpuXid")
        storm = (HOT | {"node": f"n{number}"} for number in range(500))
        alertmanager.fire(HOT | {"alertname": "GpuXid"}, *storm)
        world.wait(30)
        assert chat.events() == [("alert", "GpuHot")] * 21
        assert "GpuHot fires 500 times" in str(chat.messages)
        alertmanager.fire(HOT | {"alertname": "KubeNodeUnreachable"})
        world.wait(30)
        alertmanager.silence("KubeNodeUnreachable")
        world.wait(300, 30)
    assert chat.events()[21:] == [("alert", "KubeNodeUnreachable")]


def test_a_sites_own_alerts_are_left_to_it_and_a_lost_alertmanager_is_told(
    alertmanager, controlled, chat
):
    world = controlled(state="site")
    with alertmanager.running():
        alertmanager.fire(HOT, HOT | {"alertname": "ShopIsDown"})
        world.wait(30)
    world.wait(900, 30)
    assert chat.events() == [("alert", "GpuHot"), ("warning", "alertmanager")]
