"""Rackwright installed in a clean environment, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from rackwright.core import assets

UV = Path(sys.executable).with_name("uv")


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

    def environment(self):
        """With nothing of the checkout on its paths."""
        path = [
            part
            for part in os.environ["PATH"].split(os.pathsep)
            if not part.startswith(str(assets.root()))
        ]
        env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
        env["PATH"] = os.pathsep.join([f"{self.home}/bin", *path])
        return env

    def __call__(self, *words, expect=0):
        command = self.home / "bin/rackwright"
        return run(command, *words, expect=expect, cwd=self.project, env=self.environment())

    def inside(self, *words, expect=0):
        return self("lab", "exec", "--", *words, expect=expect)

    def files(self):
        (package,) = self.home.glob("lib/*/site-packages/rackwright")
        own = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {
            path.relative_to(package): (path.read_bytes(), os.access(path, os.X_OK)) for path in own
        }


def build_wheel(folder):
    """A git repository of the working tree, and the wheel built from it."""
    source = folder / "rackwright"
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
    return source, wheel
