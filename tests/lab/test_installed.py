"""The quick start, with Rackwright installed in a clean environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rackwright import assets
from rackwright.lab.control import Lab

pytestmark = pytest.mark.lab

UV = Path(sys.executable).with_name("uv")
ONE, TWO, CONTROL = "lab-gpu-001", "lab-gpu-002", "lab-control-001"


def run(*words, expect=0, **options):
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == expect, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


def uv(*words):
    """With the mirror that pip is configured with, as the Makefile does."""
    index = os.environ.get("PIP_INDEX_URL") or subprocess.getoutput(
        f"{sys.executable} -m pip config get global.index-url 2>/dev/null"
    )
    run(
        UV,
        *words,
        env={"UV_SYSTEM_CERTS": "1"} | ({"UV_DEFAULT_INDEX": index} if index else {}) | os.environ,
    )


class Install:
    def __init__(self, folder, source):
        self.home, self.project = folder / "venv", folder / "trial"
        uv("venv", f"--python={sys.executable}", self.home)
        pins = f"--constraint={assets.locate('requirements.lock')}"
        uv(
            "pip",
            "install",
            f"--python={self.home}/bin/python",
            pins,
            "--compile-bytecode",
            source,
            "mitogen",
        )
        self.project.mkdir()

    def __call__(self, *words, expect=0):
        """With nothing of the checkout on its paths."""
        path = [
            part
            for part in os.environ["PATH"].split(os.pathsep)
            if not part.startswith(str(assets.root()))
        ]
        env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
        env["PATH"] = os.pathsep.join([f"{self.home}/bin", *path])
        return run(self.home / "bin/rackwright", *words, expect=expect, cwd=self.project, env=env)

    def inside(self, *words, expect=0):
        return self("lab", "exec", "--", *words, expect=expect)

    def files(self):
        (package,) = self.home.glob("lib/*/site-packages/rackwright")
        own = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {
            path.relative_to(package): (path.read_bytes(), os.access(path, os.X_OK)) for path in own
        }


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "rackwright"
    shutil.copytree(
        assets.root(),
        source,
        ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__", ".rackwright"),
    )
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "All")):
        run(*git, *words)
    uv("build", "--wheel", source, f"--out-dir={source.parent}")
    (wheel,) = source.parent.glob("*.whl")
    yield [
        Install(tmp_path_factory.mktemp("user"), origin)
        for origin in (wheel, f"git+file://{source}")
    ]
    Lab().down()


def test_either_install_starts_a_project_and_both_have_the_same_files(installs):
    for install in installs:
        install("init", "--example=lab")
        assert "lab-gpu" in install("plan", "fleet.yaml")
        install("render", "fleet.yaml", "--out=build")
        assert (install.project / "build/report.html").exists()
    assert installs[0].files() == installs[1].files()


@pytest.fixture(scope="module")
def site(installs):
    """It goes up by one install, and is taken on by the other."""
    by_wheel, by_git = installs
    by_wheel("lab", "up", "fleet.yaml")
    assert " 0 faults" in by_wheel.inside("rackwright", "up", "fleet.yaml", "--mitogen")
    by_git.project = by_wheel.project
    return by_git


def test_up_and_the_native_tools_work_in_the_project(site):
    stages = json.loads(site.inside("rackwright", "up", "fleet.yaml", "--mitogen", "--json"))[
        "stages"
    ]
    assert [stage["stage"] for stage in stages if stage["changes"]] == []
    pack = f"--policy-pack={site.project}/.rackwright/home/policies/pack/run"
    site.inside("pulumi", "stack", "select", "--create", "lab")
    site.inside("pulumi", "up", "--refresh", "--yes", "--skip-preview", "--expect-no-changes", pack)
    assert "changed=0" in site.inside(
        "ansible-playbook", "site.yml", f"--limit={ONE}", "--tags=nccl"
    )


def test_discover_writes_a_spec_that_verify_passes_until_a_node_drifts(site):
    rows = [f"{name};{Lab().address(name)};R1" for name in (ONE, TWO, CONTROL)]
    (site.project / "hosts.csv").write_text("\n".join(["Hostname;IP;Rack", *rows]))
    login = ("--ssh-key=.rackwright/lab/id_ed25519", "--known-hosts=.rackwright/lab/known_hosts")

    def discover(folder, expect):
        words = (
            "rackwright",
            "discover",
            "--from=hosts.csv",
            f"--out={folder}/fleet.yaml",
            "--json",
        )
        return json.loads(site.inside(*words, *login, expect=expect))

    assert discover("found", 0)["pools"] == {"gpu": [ONE, TWO], "control": [CONTROL]}
    site("lock", "found")
    assert json.loads(site.inside("rackwright", "verify", "found", "--json"))["checks"] > 20
    assert " 0 faults" in site.inside("rackwright", "up", "found")

    site("lab", "inject", "drop-gpu", TWO)
    faults = json.loads(site.inside("rackwright", "verify", "found", "--json", expect=1))["faults"]
    assert (TWO, "gpu-inventory") in {(fault["node"], fault["check"]) for fault in faults}
    assert (TWO, "GPUs", "1") in {
        (d["node"], d["subject"], d["found"]) for d in discover("again", 1)["differences"]
    }
