"""What `lab up` prepares besides the machines, which the lab's own tests boot."""

import shutil
from types import SimpleNamespace

import pytest

from rackwright.lab.control import Lab
from rackwright.runners.tools import pulumi
from rackwright.runners.tools.cache import ToolUnavailableError


@pytest.fixture(autouse=True)
def new_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("RACKWRIGHT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    booted = SimpleNamespace(machines=["node"], spec=tmp_path / "fleet.yaml")
    monkeypatch.setattr(Lab, "up", lambda *_: booted)


def test_pulumi_is_installed_before_commands_lose_their_route_out(rackwright, monkeypatch):
    def install(folder, _):
        (folder / "bin").mkdir()
        (folder / "bin/pulumi").touch(0o755)

    monkeypatch.setattr(pulumi, "_install", install)
    rackwright("lab", "up")
    assert shutil.which("pulumi", path=pulumi.expected_engine().path)


def test_the_machines_can_be_used_where_pulumi_cannot_be_had(rackwright, monkeypatch):
    def install(*_):
        raise ToolUnavailableError("no mirror answers")

    monkeypatch.setattr(pulumi, "_install", install)
    said = rackwright("lab", "up")
    assert "will stop at that stage: no mirror answers" in said.err
    assert "1 machine running" in said.out
