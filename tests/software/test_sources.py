"""What `up` looks for before it starts. The suite `charts` has it ask a real registry and Helm."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import pytest

from rackwright.operations.sources.credentials import unset_variables
from rackwright.operations.sources.images import Use, look_up, named_by
from rackwright.operations.sources.registries import Reference, Registries
from rackwright.plan.platform.credentials import (
    central_variables,
    secret_variables,
    stack_variables,
)
from rackwright.policies.pack.rendered import violations
from rackwright.project import Project

from stack_support import SECRETS, run_program
from stores import community, declare_stores, enterprise
from support import cluster, fleet, gpus, plan_of, planned


class Registry(BaseHTTPRequestHandler):
    """SIMULATED from the distribution project's specification of token authentication."""

    def do_HEAD(self):
        path = urlsplit(self.path).path
        name, _, tag = path.removeprefix("/v2/").partition("/manifests/")
        granted = self.headers.get("Authorization") == f"Bearer repository:{name}:pull"
        code = {"1": 200, "busy": 429}.get(tag, 404) if granted and name != "private" else 401
        self.send_response(code)
        realm = f"http://127.0.0.1:{self.server.server_port}/token"
        self.send_header("WWW-Authenticate", f'Bearer realm="{realm}",service="test"')
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        (scope,) = parse_qs(urlsplit(self.path).query)["scope"]
        self.wfile.write(json.dumps({"token": scope}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("image", "may_log_in", "sections", "status"),
    [
        ("team/app:1", False, {}, "found"),
        ("team/app:2", True, {}, "missing"),
        ("team/app:busy", False, {}, "unknown"),
        ("private:1", False, {}, "missing"),
        ("private:1", True, {}, "unknown"),
        ("private:1", False, {"adopt": {"kubeconfig": "k"}}, "unknown"),
    ],
)
def test_an_image_is_missing_only_if_no_node_could_pull_it(
    host, image, may_log_in, sections, status
):
    """The origin is the same port over TLS, where nothing can answer."""
    plan = planned(1, None, software={"image_mirrors": {host: f"http://{host}"}}, **sections)
    assert look_up(plan, Use(f"{host}/{image}", "", may_log_in), Registries()).status == status


@pytest.mark.parametrize(
    ("image", "parts"),
    [
        ("python", ("docker.io", "library/python", "latest")),
        ("vllm/vllm-openai:v1", ("docker.io", "vllm/vllm-openai", "v1")),
        ("host:5000/a/b:1", ("host:5000", "a/b", "1")),
        ("quay.io/a:1@sha256:00", ("quay.io", "a", "sha256:00")),
    ],
)
def test_a_name_is_read_as_containerd_reads_it(image, parts):
    assert Reference.of(image) == Reference(*parts)


def test_an_operators_images_count_unless_their_part_is_off():
    parts = {
        "exporter": {"repository": "example.com/a", "image": "b", "version": "1"},
        "plugin": {"pluginImage": "example.com/c:2"},
        "tests": {"enable": False, "image": "example.com/d:latest"},
    }
    found = {"kind": "Policy", "metadata": {"name": "p"}, "spec": parts}
    assert {use.image for use in named_by(found, "")} == {"example.com/a/b:1", "example.com/c:2"}
    assert list(violations([found], [])) == []
    parts["tests"]["enable"] = True
    assert "no-floating-images: Policy p: spec.tests.image" in next(violations([found], []))


def test_no_image_is_looked_for_whose_tag_depends_on_the_node():
    """NVIDIA's operator pulls these as `1-ubuntu24.04`, and no registry has the tag `1`."""

    def image(name):
        return {"enabled": True, "repository": "example.com", "image": name, "version": "1"}

    parts = {name: image(name) for name in ("driver", "gds", "gdrcopy", "vgpuManager", "toolkit")}
    policy = {"kind": "ClusterPolicy", "spec": parts}
    assert [use.image for use in named_by(policy, "")] == ["example.com/toolkit:1"]
    assert list(named_by({"kind": "NVIDIADriver", "spec": image("driver")}, "")) == []


def test_a_rendered_password_has_to_come_from_a_secret_and_a_claim_has_to_be_kept():
    config = {"kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"password": "hunter2"}}
    claim = {"kind": "PersistentVolumeClaim", "metadata": {"name": "d"}}
    rules = [said.partition(":")[0] for said in violations([config, claim], [])]
    assert rules == ["no-plain-secrets", "data-is-protected"]
    claim["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    assert list(violations([config, claim], ["hunter2"])) == []


@pytest.mark.parametrize("make", [community, enterprise])
def test_the_variables_that_are_asked_for_are_those_that_the_stacks_read(tmp_path, make):
    text = make().replace("type: weka", "password_env: RACKWRIGHT_MIRROR_TOKEN\n        type: weka")
    stacks, plan = declare_stores(tmp_path, text), Project(tmp_path).plan()
    for name in stacks:
        own = plan.home_of(name)
        asked = secret_variables(own) | stack_variables(own)
        asked = central_variables(own) if name == "central" else asked
        with mock.patch.dict(os.environ, {variable: SECRETS[variable] for variable in asked}):
            declared = json.dumps(run_program(tmp_path / "fleet.yaml", name).objects())
        used = {variable for variable in SECRETS if SECRETS[variable] in declared}
        assert asked - secret_variables(own) <= used


def test_the_bmcs_password_is_asked_for_before_the_switches_change(monkeypatch):
    monkeypatch.delenv("RACKWRIGHT_BMC_PASSWORD", raising=False)
    plan = plan_of(fleet(cluster({"gpu": gpus(1, power_cap="8kW")}, access={"bmc": {}})))
    own = plan.clusters["a"]
    assert unset_variables(plan, [own], own.nodes, [], []) == ["RACKWRIGHT_BMC_PASSWORD"]
    assert unset_variables(plan, [own], own.nodes, [], ["boot"]) == []
