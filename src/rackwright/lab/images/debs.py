"""Making Debian packages and flat apt repositories."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.runners.tools.cache import run

UNITS = "lib/systemd/system"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    """The revision is 1 unless it is given."""
    description: str
    files: Mapping[str, str | Path] = field(default_factory=dict)
    """Text, or a program to copy, by path."""
    links: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, str] = field(default_factory=dict)
    after_install: str = ""

    def build(self, repository: Path) -> None:
        """Build the .deb file into a repository's folder."""
        with tempfile.TemporaryDirectory(dir=repository.parent) as work:
            root = Path(work)
            for name, content in self.files.items():
                if isinstance(content, Path):
                    write_atomic(root / name, content.read_bytes(), 0o755)
                else:
                    write_atomic(root / name, content, 0o755 if content[:2] == "#!" else 0o644)
            for name, target in self.links.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).symlink_to(target)
            control = {
                "Package": self.name,
                "Version": self.version if "-" in self.version else f"{self.version}-1",
                "Architecture": "amd64",
                "Maintainer": "The Rackwright lab <lab@lab.invalid>",
                **self.fields,
                "Description": self.description,
            }
            write_atomic(
                root / "DEBIAN/control", "".join(f"{k}: {v}\n" for k, v in control.items())
            )
            if settings := [f"/{name}\n" for name in self.files if name.startswith("etc/")]:
                write_atomic(root / "DEBIAN/conffiles", "".join(settings))
            if self.after_install:
                script = f"#!/bin/sh\nset -e\n{self.after_install}\n"
                write_atomic(root / "DEBIAN/postinst", script, 0o755)
            for folder in root.glob("**/"):
                folder.chmod(0o755)
            repository.mkdir(exist_ok=True)
            run(["dpkg-deb", "-Znone", "--root-owner-group", "--build", root, repository])


def add_archive(archive: Path, repository: Path) -> None:
    """Move a downloaded .deb file into a repository, under a name that needs no escaping."""
    repository.mkdir(exist_ok=True)
    shutil.move(archive, repository / archive.name.replace("%3a", "."))


def write_index(repository: Path) -> None:
    """Write the `Packages` file of a flat repository."""
    entries = []
    for archive in sorted(repository.glob("*.deb")):
        content = archive.read_bytes()
        entries.append(
            run(["dpkg-deb", "--field", archive]).rstrip("\n")
            + f"\nFilename: ./{archive.name}\nSize: {len(content)}"
            + f"\nSHA256: {hashlib.sha256(content).hexdigest()}\n"
        )
    (repository / "Packages").write_text("\n".join(entries))


def unit(description: str, service: str, ordering: str = "") -> str:
    """Return the text of a systemd service that multi-user.target wants."""
    return (
        f"[Unit]\nDescription={description}\n{ordering}\n[Service]\n{service}\n\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
