"""A missing chart, image or credential stops `up` before anything changes.

Helm, the API server and the registry are real. The chart is the test's own.
"""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import requests
from chart_fleets import editing, up
from idle_cluster import idle_cluster

from rackwright.lab.images.containers import Registry
from rackwright.lab.mirror import MANIFEST_TYPE
from rackwright.project import Project
from rackwright.runners.tools.debian import debian_program

from killed_engine import place
from lab_support import eventually
from simulated_kubelet import daemon
from stack_support import SECRETS
from stores import POOLS
from support import cluster, fleet

REGISTRY, REPOSITORY = "http://127.0.0.1:5000", "http://127.0.0.1:8000"
CHART = {
    "Chart.yaml": "{apiVersion: v2, name: loki, version: 18.11.0}",
    "values.yaml": "{own: {tag: '1', hook: '1', password: ''}}",
    "templates/loki.yaml": """
{{- if eq .Values.own.password "wrong horse" }}{{ fail (print "bad: " .Values.own.password) }}{{ end }}
apiVersion: v1
kind: Pod
metadata: {name: loki}
spec: {containers: [{name: loki, image: "images.invalid/loki:{{ .Values.own.tag }}"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: hook, annotations: {helm.sh/hook: pre-delete}}
spec: {containers: [{name: hook, image: "images.invalid/hook:{{ .Values.own.hook }}"}]}
""",
}
PLAIN = """
import pathlib
from rackwright.project import Project
from rackwright.runners.pulumi import update_stack
update_stack(Project(pathlib.Path("fleet.yaml")), "a", print)
"""


def push(folder, *names):
    """An image with no layers, through the registry's own API."""
    Registry(folder).add("empty:1", [])
    manifest = (folder / "tags/empty/1").read_bytes()
    digest = json.loads(manifest)["config"]["digest"]
    for name, _, tag in (name.partition(":") for name in names):
        upload = requests.post(f"{REGISTRY}/v2/{name}/blobs/uploads/").headers["Location"]
        requests.put(f"{upload}&digest={digest}", (folder / "blobs" / digest).read_bytes())
        kind = {"Content-Type": MANIFEST_TYPE}
        assert requests.put(f"{REGISTRY}/v2/{name}/manifests/{tag}", manifest, headers=kind).ok


@pytest.fixture(scope="module")
def site(helm, tmp_path_factory):
    folder, program = (
        tmp_path_factory.mktemp("site"),
        debian_program("docker-registry", "docker-registry", print),
    )
    storage = {"filesystem": {"rootdirectory": str(folder / "images")}}
    config = {"version": "0.1", "storage": storage, "http": {"addr": "127.0.0.1:5000"}}
    (folder / "registry.yml").write_text(json.dumps(config))
    place(folder / "loki", CHART)
    subprocess.run([helm, "package", "loki", "--destination=charts"], cwd=folder, check=True)
    subprocess.run([helm, "repo", "index", "charts"], cwd=folder, check=True)
    web = [sys.executable, "-m", "http.server", "--bind=127.0.0.1", "--directory=charts"]
    with (
        idle_cluster(folder / "api") as idle,
        daemon([program, "serve", "registry.yml"], folder / "registry.log", cwd=folder),
        daemon(web, folder / "web.log", cwd=folder),
    ):
        assert eventually(lambda: "listening on" in (folder / "registry.log").read_text())
        push(folder / "empty", "loki:1", "hook:1", "bit:1")
        yield SimpleNamespace(idle=idle, charts=folder / "charts")


@pytest.fixture
def project(site, tmp_path):
    platform = {
        "default": "off",
        "charts": REPOSITORY,
        "components": {"loki": {"values": {"own": {}}}, "log-shipper": "on"},
        "images": {"tools": {"fluent-bit": "images.invalid/bit:1"}},
    }
    design = cluster(
        *({"cpu": {"server": "cpu-80", "count": 1}}, None),
        adopt={"kubeconfig": "theirs.conf"},
        platform=platform,
        software={"image_mirrors": {"images.invalid": REGISTRY}},
    )
    (tmp_path / "fleet.yaml").write_text(fleet(design))
    shutil.copy(site.idle.kubeconfig, tmp_path / "theirs.conf")
    return Project(tmp_path)


def is_untouched(site, project):
    names = [found["metadata"]["name"] for found in site.idle.items("namespaces")]
    return (
        "rackwright-system" not in names and not project.state_path.joinpath("authority").exists()
    )


def refusal(site, project, **options):
    stages, said = up(project, expect=1, **options)
    assert list(stages) == ["check"]
    assert is_untouched(site, project)
    assert not project.lock_path.exists()
    assert "horse" not in said + str(stages)
    return stages["check"]["summary"]


def test_every_missing_chart_and_image_is_named_at_once(site, project):
    with editing(project) as spec:
        platform = spec["clusters"]["a"]["platform"]
        platform["components"] |= {"jobset": "on", "kueue": {"chart": "./copies"}}
        platform["components"]["loki"]["values"]["own"] = {"tag": "2", "hook": "3"}
        platform["images"]["tools"]["fluent-bit"] = "images.invalid/other:1"
    (project.folder / "theirs.conf").unlink()
    said = refusal(site, project).splitlines()
    assert len(said) == 7
    for wanted in (
        f"the chart jobset 0.12.0 from {REPOSITORY} cannot be fetched",
        f"the chart {project.folder}/copies/kueue-0.19.2.tgz does not exist",
        f"the image images.invalid/loki:2 is not at {REGISTRY} (for loki)",
        f"the image images.invalid/hook:3 is not at {REGISTRY} (for loki)",
        f"the image images.invalid/other:1 is not at {REGISTRY} (for DaemonSet log-shipper)",
        f"the kubeconfig of a, {project.folder}/theirs.conf, does not exist",
    ):
        assert any(wanted in line for line in said), said


def test_so_is_every_missing_variable_and_a_file_that_the_spec_names(site, project):
    with editing(project) as spec:
        design = spec["clusters"]["a"]
        design["storage"] = {"fast": POOLS["weka"] | {"password_env": "WEKA_PASSWORD"}}
        design["platform"]["components"]["loki"]["values"]["own"]["password"] = {
            "secret_env": "OWN"
        }
    assert refusal(site, project) == "The spec needs these variables: OWN, WEKA_PASSWORD."
    assert "ca.pem" in refusal(site, project, env={"OWN": "horse", "WEKA_PASSWORD": "horse"})


def test_a_chart_that_refuses_its_values_is_named_without_the_secret(site, project):
    with editing(project) as spec:
        own = spec["clusters"]["a"]["platform"]["components"]["loki"]["values"]["own"]
        own["password"] = {"secret_env": "OWN"}
    assert "bad: (hidden)" in refusal(site, project, env={"OWN": "wrong horse"})


def test_what_a_chart_renders_is_held_to_the_policies_without_up_too(site, project):
    with editing(project) as spec:
        spec["clusters"]["a"]["platform"]["components"]["loki"]["values"]["own"]["hook"] = "latest"
    broken = (
        "a: loki: no-floating-images: Pod hook: spec.containers[0].image is images.invalid/hook"
    )
    assert broken in refusal(site, project)
    project.lock()
    env = os.environ | SECRETS | {"PULUMI_HOME": str(project.folder / "pulumi-home")}
    done = subprocess.run(
        [sys.executable, "-c", PLAIN],
        cwd=project.folder,
        env=env,
        capture_output=True,
        text=True,
        check=False,
    )
    assert broken in done.stderr
    assert is_untouched(site, project)


def test_a_dry_run_only_warns_of_a_missing_image(site, project):
    with editing(project) as spec:
        spec["clusters"]["a"]["platform"]["components"]["loki"]["values"]["own"]["tag"] = "2"
    assert "warning: the image images.invalid/loki:2" in up(project, "--dry-run")[1]
    assert is_untouched(site, project)


def test_up_goes_on_past_a_silent_registry_and_with_skip_images(site, project):
    """It is the last, since it changes the cluster."""
    with editing(project) as spec:
        platform = spec["clusters"]["a"]["platform"]
        platform["images"]["tools"]["fluent-bit"] = "127.0.0.1:5001/bit:1"
    _, said = up(project)
    assert "warning: 1 image not checked: https://127.0.0.1:5001 does not answer" in said
    assert not is_untouched(site, project)
    with editing(project) as spec:
        spec["clusters"]["a"]["platform"]["components"]["loki"]["values"]["own"]["hook"] = "2"
    assert "hook:2" in up(project, expect=1)[0]["check"]["summary"]
    assert up(project, "--skip-images")[0]["pulumi"]["changes"] == 1
