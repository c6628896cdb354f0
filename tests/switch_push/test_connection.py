"""The check after a change has to log in afresh."""

import subprocess

from rackwright.project import Project
from rackwright.runners import switch_shell

from support import ROCE, cluster, fleet


def test_a_users_shared_connections_are_not_used(spec, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("ControlMaster auto\nControlPath /tmp/%h\nControlPersist 1h\n")

    def settings(ssh, *_):
        # With -G, ssh prints its settings and connects to nothing.
        words = [*ssh, "-G", "-F", tmp_path / "config", "switch.invalid"]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    monkeypatch.setattr(switch_shell, "run_over_ssh", settings)
    project = Project(spec(fleet(cluster(2, ROCE))))
    planned = project.plan().clusters["a"]
    shell = switch_shell.switch_shell(project, planned, planned.switches[0])
    assert "controlpath /tmp/" in settings(["ssh"])
    assert "controlpath" not in shell("true")
