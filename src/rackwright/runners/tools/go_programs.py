"""Programs built from their Go modules, which are pinned in the folders of `go/`."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.runners.tools.cache import cached, run

GO = (1, 26, 6)
_MODULES = Path(__file__).parent / "go"
_WITHOUT = (
    "webdav cos bos hdfs ibmcos obs oss qingstor sftp swift azure gs ufile b2 nfs dragonfly sqlite "
    "mysql tikv badger etcd cifs storj qiniu tos ks3"
)
_WITH_C = {
    "juicefs": ",".join(f"no{part}" for part in _WITHOUT.split()),
    "nvidia-container-runtime": "",
    "nvidia-device-plugin": "",
}
"""The modules that need a C compiler, with their build tags."""
_SEVERAL = ("metallb",)
"""The modules that pin several tools. These are built into a folder of the module's name."""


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

    def go(self, module: str, *words: object) -> str:
        env = dict(self._env)
        if (tags := _WITH_C.get(module)) is not None:
            env |= {"CGO_ENABLED": "1", "CC": "gcc", "CGO_CFLAGS": "-O0"}
            env["GOFLAGS"] += f" -tags={tags}"
        return run(["nice", self._go, *words], cwd=_MODULES / module, env=env)

    def build(self, module: str, package: str, target: Path, stamp: str = "") -> None:
        self._progress(f"building {target.name} with Go; this takes minutes, once")
        # Unoptimised code compiles faster, and these programs mostly wait for the network.
        link = f"-ldflags=-s -w {'-X ' * bool(stamp)}{stamp}"
        flags = ["-trimpath", "-gcflags=all=-N -l -dwarf=false", link]
        self.go(module, "build", *flags, "-o", target, package)


@contextmanager
def compiler(folder: Path, progress: Progress) -> Iterator[Compiler]:
    """Its compiled packages are gigabytes that nothing else will use, so they go with it."""
    yield Compiler(folder / "objects", progress)
    shutil.rmtree(folder / "objects", ignore_errors=True)


def go_program(name: str, progress: Progress, *needs: str) -> Path:
    """A folder with the tool that `go/NAME` pins, and the folders of its module that it `needs`."""

    def build(folder: Path) -> None:
        if name in _SEVERAL:
            (folder / name).mkdir()
        with compiler(folder, progress) as go:
            go.build(name, "tool", folder / name)
            source = Path(go.go(name, "list", "-f", "{{.Module.Dir}}", "tool").strip())
        for part in needs:
            (folder / part).mkdir(parents=True)
            for file in (source / part).glob("*.yaml"):
                shutil.copyfile(file, folder / part / file.name)

    options = repr(needs) + _WITH_C.get(name, "")
    pins = hashlib.sha256((_MODULES / name / "go.sum").read_bytes() + options.encode())
    return cached(f"tools/{name}-{pins.hexdigest()[:10]}", build)


def _go(progress: Progress) -> str:
    if found := shutil.which("go"):
        match = re.search(r"go(\d+)\.(\d+)\.?(\d*)", run([found, "version"], cwd="/"))
        if match and tuple(int(part or 0) for part in match.groups()) >= GO:
            return found
    from rackwright.runners.tools.conda import conda_programs

    spec = f"go-nocgo >={'.'.join(map(str, GO))},<{GO[0]}.{GO[1] + 1}"
    return str(conda_programs(f"go-{GO[0]}.{GO[1]}", [spec], progress) / "go")
