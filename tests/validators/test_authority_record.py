"""The real engine and API server: certificates stay as they are, and so does their authority."""

import shutil
import subprocess
import sys

from rackwright.project import Project
from rackwright.runners.tools.pulumi import ensure_engine

from control_plane import control_plane
from support import CONTROL, cluster, fleet, gpus

UPDATE = """
import pathlib, sys
from rackwright.project import Project
from rackwright.runners.pulumi import update_stack
result = update_stack(Project(pathlib.Path("fleet.yaml")), "a", lambda _: None, dry_run=bool(sys.argv[1:]))
print("changes", result.changes)
"""


def test_a_second_update_changes_nothing_and_a_second_authority_is_refused(
    spec, tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("PULUMI_HOME", str(tmp_path / "pulumi-home"))
    platform = {
        "default": "off",
        "components": {"gateway": "on", "image-cache": "on"},
        "images": {"origins": "quay.io"},
    }
    project = Project(
        spec(
            fleet(
                cluster({"control": CONTROL, "gpu": gpus(1)}, tenants={"t": {}}, platform=platform)
            )
        )
    )
    project.lock()
    ensure_engine(print)
    with control_plane(tmp_path_factory.mktemp("api")) as server:
        project.state("clusters", "a").mkdir(parents=True)
        shutil.copy(server.folder / "super-admin.conf", project.kubeconfig("a"))

        def update(*words):
            command = [
                "nsenter",
                f"--target={server.pid}",
                "--net",
                sys.executable,
                "-c",
                UPDATE,
                *words,
            ]
            done = subprocess.run(
                command, cwd=tmp_path, capture_output=True, text=True, check=False
            )
            return done.stdout + done.stderr

        def certificates():
            return server.kubectl(
                "get", "secrets", "-A", "-ojsonpath={.items[*].data.tls\\.crt}"
            ).stdout.split()

        assert (said := update("preview")).startswith("changes"), said
        assert not [*tmp_path.glob("fleet-ca.crt"), *project.state_path.glob("authority")]
        assert (said := update()).startswith("changes"), said
        assert (update(), len(first := certificates())) == ("changes 0\n", 2)

        (tmp_path / "fleet-ca.crt").unlink()
        shutil.rmtree(project.state("authority"))
        assert "another authority" in update()
        shutil.rmtree(project.state("pulumi"))
        assert "immutable" in update()
        assert certificates() == first
