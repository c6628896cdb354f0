"""What a killed Pulumi engine leaves in a file back end, placed here without the race."""

import json
import socket
import subprocess

import pytest
import yaml

from rackwright.project import Project
from rackwright.runners.pulumi import update_stack
from rackwright.runners.pulumi_project import backend_of, clear_dead_locks, clear_torn_writes

from support import cluster, fleet

LOCKS = ".pulumi/locks/organization/rackwright"
PROGRAM = "import pulumi\npulumi.ComponentResource('site:index:Thing', 'kept')\n"


@pytest.fixture
def project(spec, tmp_path, monkeypatch):
    for name in ("PULUMI_BACKEND_URL", "RACKWRIGHT_PULUMI_ROOT"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("PULUMI_HOME", str(tmp_path / "pulumi-home"))
    (tmp_path / "Pulumi.yaml").write_text("name: rackwright\nruntime: python\n")
    (tmp_path / "__main__.py").write_text(PROGRAM)
    return Project(spec(fleet(cluster(4))))


def place(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def dead_holder():
    with subprocess.Popen(["true"]) as process:
        return json.dumps({"pid": process.pid, "hostname": socket.gethostname()})


@pytest.mark.lab
def test_the_engine_goes_on_with_its_state_whole(project):
    assert update_stack(project, "a", print).operations == {"create": 2}
    torn = {
        ".pulumi/meta.yaml.attrs": "",
        ".pulumi/stacks/rackwright/a.json.attrs": "",
        ".pulumi/stacks/rackwright/a.json.bak.attrs": "",
        ".pulumi/stacks/rackwright/a.json.18a0.tmp": '{"version":',
        f"{LOCKS}/a/first.json.18a1.tmp": "",
        f"{LOCKS}/a/second.json.18a2.tmp": dead_holder(),
        f"{LOCKS}/a/second.json.attrs": "",
        f"{LOCKS}/a/third.json": dead_holder(),
    }
    place(project.state("pulumi"), torn)
    (project.folder / "Pulumi.a.yaml").write_text("")
    assert update_stack(project, "a", print).operations == {"same": 2}


def test_state_and_what_belongs_to_others_are_never_cleared(tmp_path):
    kept = {
        ".pulumi/stacks/rackwright/a.json": "",
        ".pulumi/stacks/rackwright/a.json.attrs": "{}",
        ".pulumi/stacks/rackwright/a.json.18a0.tmp": "",
        ".pulumi/stacks/theirs/a.json.attrs": "",
        f"{LOCKS}/a/one.json": json.dumps({"pid": 1, "hostname": "elsewhere.invalid"}),
        f"{LOCKS}/b/two.json.18a1.tmp": "",
    }
    place(tmp_path, kept)
    clear_dead_locks(tmp_path.as_uri(), "a", print)
    clear_torn_writes(tmp_path.as_uri(), "a")
    assert {name: (tmp_path / name).read_text() for name in kept} == kept


@pytest.mark.parametrize("in_project", [False, True])
@pytest.mark.parametrize(
    ("url", "folder"),
    [
        ("file://~", "home"),
        ("file://./state", "state"),
        ("file://{}/our%20state?no_tmp_dir=true", "our state"),
    ],
)
def test_a_file_back_end_is_found_however_it_is_named(
    project, tmp_path, monkeypatch, url, folder, in_project
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    if in_project:
        document = {"name": "rackwright", "backend": {"url": url.format(tmp_path)}}
        (tmp_path / "Pulumi.yaml").write_text(yaml.safe_dump(document))
    else:
        monkeypatch.setenv("PULUMI_BACKEND_URL", url.format(tmp_path))
    left = {f"{LOCKS}/a/one.json": dead_holder(), ".pulumi/stacks/rackwright/a.json.attrs": ""}
    place(tmp_path / folder, left)
    clear_dead_locks(backend_of(project), "a", print)
    clear_torn_writes(backend_of(project), "a")
    assert [name for name in left if (tmp_path / folder / name).exists()] == []
