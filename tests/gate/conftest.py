"""One lab for every test here, started from the built wheel. Each test leaves it healthy."""

import os
from unittest import mock

import pytest

from rackwright.core import events
from rackwright.lab.control import Lab

from health_lab import fencing_spec, fill_cache, running
from installs import Install, build_wheel
from lab_support import Workspace, eventually, host_footprint, left_behind
from researcher import Researcher


@pytest.fixture(scope="package")
def lab(lab_is_free, tmp_path_factory):
    _, wheel = build_wheel(tmp_path_factory.mktemp("source"))
    install = Install(tmp_path_factory.mktemp("user"), wheel)
    workspace = Workspace(install.project, fencing_spec(), install.home)
    fill_cache()
    before = host_footprint()
    try:
        with (
            mock.patch.dict(os.environ, install.environment(), clear=True),
            running(workspace, tmp_path_factory.mktemp("served")),
        ):
            # The first comes within kubeadm init.
            workspace.kill_up_at(
                events.TaskChanged,
                "--mitogen",
                node="control-001",
                task="^Install and hold Kubernetes",
                after=5,
            )
            workspace.kill_up_at(
                events.ResourceStep,
                "--mitogen",
                kind="^Namespace$",
                name="^tenant-research$",
                action="created",
                after=1,
            )
            workspace.stages = workspace.up("--mitogen", f"--junit={workspace.root}/up.xml")
            yield workspace
            workspace.run("lab", "down")
        assert eventually(lambda: not left_behind(before), 10), left_behind(before)
    finally:
        Lab().down()


@pytest.fixture(scope="package")
def research(lab):
    return Researcher(lab, "research", "researchers")
