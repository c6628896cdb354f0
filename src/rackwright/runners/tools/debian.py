"""Debian packages, fetched with the machine's own apt configuration and never installed on it."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.runners.tools.cache import ToolUnavailableError, cached, run


def private_apt(folder: Path, status: Path, **settings: object) -> list[str]:
    """Return an apt-get that keeps its files in `folder`, and takes `status` as installed."""
    for part in ("lists/partial", "cache/archives/partial"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    options = {
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": status,
        "Dir::Cache": folder / "cache",
        "Debug::NoLocking": "true",
        "APT::Sandbox::User": "root",
        "APT::Install-Recommends": "false",
        "Acquire::Retries": 3,
    }
    options |= {key.replace("__", "::"): value for key, value in settings.items()}
    return ["apt-get", "-qq", "-y", *(f"-o{key}={value}" for key, value in options.items())]


def download(apt: Sequence[str], folder: Path, packages: Sequence[str]) -> list[Path]:
    """Download the packages and their missing dependencies, and return the files."""
    run([*apt, "update"])
    run([*apt, "install", "--download-only", *packages])
    return sorted((folder / "cache" / "archives").glob("*.deb"))


def debian_mirror(suite: str) -> str | None:
    """Return the mirror from which this machine gets that Debian release, if it has one."""
    for path in sorted(Path("/etc/apt").glob("sources.list*")):
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            text = re.sub(r"#.*", "", file.read_text(errors="replace"))
            one_line = re.search(rf"^deb\s+(?:\[.*?\]\s+)?(\S+)\s+{suite}\s+main\b", text, re.M)
            stanza = re.search(rf"^URIs:\s*(\S+)\s*\nSuites:.* {suite}\s", text, re.M)
            if (match := one_line or stanza) and "debian" in match[1]:
                return match[1]
    return None


def debian_program(program: str, package: str, progress: Progress) -> str:
    """Return a program from PATH, or else from its package, unpacked into the cache."""
    if path := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin"):
        return path
    if not shutil.which("apt-get"):
        raise ToolUnavailableError(f"{program} is not installed, and there is no apt to get it")

    def build(folder: Path) -> None:
        progress(f"unpacking {package} into the cache")
        work = folder / "apt"
        apt = private_apt(work, Path("/var/lib/dpkg/status"))
        for archive in download(apt, work, [package]):
            run(["dpkg-deb", "-x", archive, folder])
        shutil.rmtree(work)

    folder = cached(f"tools/{package}", build)
    places = os.pathsep.join(str(folder / part) for part in ("usr/bin", "usr/sbin", "bin", "sbin"))
    if path := shutil.which(program, path=places):
        return path
    raise ToolUnavailableError(f"the package {package} has no {program}")
