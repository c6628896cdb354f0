"""A playbook does not outlive the operation that started it. This one only sleeps, locally."""

import os

import ansible_runner
import pytest

from rackwright.core.events import TaskChanged
from rackwright.core.operation import Operation
from rackwright.project import Project
from rackwright.runners.ansible import Playbooks

from support import cluster, fleet

PLAY = """
- hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - debug: {{}}
      changed_when: "lookup('file', '{pid}') != ''"
    - pause: {{seconds: 60}}
"""


def test_leaving_the_loop_ends_the_playbook(spec, tmp_path, monkeypatch):
    spec(fleet(cluster(2)))
    pid, run = tmp_path / "pid", ansible_runner.run
    (tmp_path / "play.yml").write_text(PLAY.format(pid=pid))
    program = tmp_path / "ansible-playbook"
    program.write_text(f"#!/bin/sh\necho $$ >{pid}\nexec ansible-playbook {tmp_path}/play.yml\n")
    program.chmod(0o755)
    monkeypatch.setattr(ansible_runner, "run", lambda **given: run(**given, binary=str(program)))
    project = Project(tmp_path)
    operation = Operation(lambda progress: Playbooks(project, progress).run("play.yml", [], {}))
    events = iter(operation)
    assert any(isinstance(event, TaskChanged) for event in events)
    events.close()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
