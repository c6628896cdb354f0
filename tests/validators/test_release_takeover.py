"""The release's own code locks a fleet and declares its store. Today's must leave both in place."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from unittest import mock

import pytest

from rackwright.design_rules import review
from rackwright.plan.storage.clients import storage_clients
from rackwright.project import Project

from release import released_spec, unpack_release, upgraded_spec
from stack_support import declare_fleet
from stores import SECRETS

DESCRIBE = """
import dataclasses, json, pathlib, rackwright
from rackwright.plan.storage_clients import storage_clients
from rackwright.project import Project
from stack_support import declare_fleet
folder = pathlib.Path.cwd()
stack = declare_fleet(folder, (folder / "fleet.yaml").read_text())["central"]
(mount,) = storage_clients(Project(folder).plan().clusters["lab"], "gpu").file_systems
found = {"code": rackwright.__file__, "objects": stack.objects(), "mount": dataclasses.asdict(mount)}
(folder / "released.json").write_text(json.dumps(found))
"""


@pytest.fixture(scope="module")
def taken_over(tmp_path_factory):
    source, folder = (tmp_path_factory.mktemp(name) for name in ("release", "fleet"))
    text = released_spec(unpack_release(source))
    (folder / "fleet.yaml").write_text(text)
    env = os.environ | SECRETS | {"PYTHONPATH": f"{source}/src:{source}/tests"}
    subprocess.run([sys.executable, "-c", DESCRIBE], cwd=folder, env=env, check=True)
    released = json.loads((folder / "released.json").read_text())
    assert released["code"].startswith(str(source))
    (folder / "fleet.yaml").write_text(upgraded_spec(text))
    return Project(folder), released


def test_its_lock_opens_with_no_move_and_no_error(taken_over):
    project, _ = taken_over
    plan = project.locked_plan()
    assert (plan.previous.version, plan.moves) == (1, ())
    assert [finding.message for finding in review(project, plan).errors] == []


def test_a_nodes_client_keeps_its_settings_and_so_is_not_restarted(taken_over):
    project, released = taken_over
    (mount,) = storage_clients(project.plan().clusters["lab"], "gpu").file_systems
    assert json.loads(json.dumps(asdict(mount))) == released["mount"]


def test_redis_is_declared_exactly_as_it_was(taken_over):
    project, released = taken_over
    with mock.patch.dict(os.environ, SECRETS):
        stack = declare_fleet(project.folder, project.spec_path.read_text())["central"]

    def redis(objects):
        return {o["kind"]: o for o in objects if o["metadata"]["name"] == "central-metadata"}

    assert sorted(redis(released["objects"])) == ["Deployment", "Secret", "Service"]
    assert redis(stack.objects()) == redis(released["objects"])
