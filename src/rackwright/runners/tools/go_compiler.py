"""Builds programs from Go modules whose versions are pinned by a go.mod and a go.sum."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.runners.tools.cache import run

GO = (1, 26, 6)


@dataclass(frozen=True)
class GoModule:
    folder: Path
    cgo: bool = False
    """Whether it needs a C compiler."""
    tags: str = ""


class Compiler:
    def __init__(self, objects: Path, progress: Progress) -> None:
        self._go, self._progress = _go(progress), progress
        self._env = {
            **os.environ,
            "CGO_ENABLED": "0",
            "GOFLAGS": "-buildvcs=false",
            "GOCACHE": str(objects),
            # Fewer collections make the compiler faster, for a few hundred megabytes more.
            "GOGC": "400",
        }

    def run(self, module: GoModule, *words: object) -> str:
        """Run the `go` command in the module's folder, and return its output."""
        env = dict(self._env)
        if module.cgo:
            env |= {"CGO_ENABLED": "1", "CC": "gcc", "CGO_CFLAGS": "-O0"}
        if module.tags:
            env["GOFLAGS"] += f" -tags={module.tags}"
        return run(["nice", self._go, *words], cwd=module.folder, env=env)

    def build(self, module: GoModule, package: str, target: Path, stamp: str = "") -> None:
        """Build a package into `target`. `stamp` sets a variable at link time, as NAME=VALUE."""
        self._progress(f"building {target.name} with Go; this takes minutes, once")
        # Unoptimised code compiles faster, and these programs mostly wait for the network.
        link = f"-ldflags=-s -w -X {stamp}" if stamp else "-ldflags=-s -w"
        flags = ["-trimpath", "-gcflags=all=-N -l -dwarf=false", link]
        self.run(module, "build", *flags, "-o", target, package)


@contextmanager
def compiler(folder: Path, progress: Progress) -> Iterator[Compiler]:
    """Yield a compiler, and then delete its build cache: gigabytes that nothing else will use."""
    yield Compiler(folder / "objects", progress)
    shutil.rmtree(folder / "objects", ignore_errors=True)


def _go(progress: Progress) -> str:
    if program := shutil.which("go"):
        match = re.search(r"go(\d+)\.(\d+)\.?(\d*)", run([program, "version"], cwd="/"))
        if match and tuple(int(part or 0) for part in match.groups()) >= GO:
            return program
    from rackwright.runners.tools.conda import conda_programs

    spec = f"go-nocgo >={'.'.join(map(str, GO))},<{GO[0]}.{GO[1] + 1}"
    return str(conda_programs(f"go-{GO[0]}.{GO[1]}", [spec], progress) / "go")
