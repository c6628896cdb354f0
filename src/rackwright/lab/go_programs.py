"""Programs for the lab and the tests, built from the Go modules that are pinned in `go/`."""

import hashlib
import shutil
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.runners.tools.cache import cached
from rackwright.runners.tools.go_compiler import GoModule, compiler

_PINS = Path(__file__).parent / "go"
_JUICEFS_WITHOUT = (
    "webdav cos bos hdfs ibmcos obs oss qingstor sftp swift azure gs ufile b2 nfs dragonfly sqlite "
    "mysql tikv badger etcd cifs storj qiniu tos ks3"
)
_CGO_TAGS = {
    "juicefs": ",".join(f"no{backend}" for backend in _JUICEFS_WITHOUT.split()),
    "nvidia-container-runtime": "",
    "nvidia-device-plugin": "",
}
"""The modules that need a C compiler, with their build tags."""
_SEVERAL_TOOLS = ("metallb",)
"""The modules that pin several tools. These are built into a folder of the module's name."""


def pinned_module(name: str) -> GoModule:
    """Return the Go module that is pinned in `go/NAME`, with the options that it is built with."""
    return GoModule(_PINS / name, cgo=name in _CGO_TAGS, tags=_CGO_TAGS.get(name, ""))


def go_program(name: str, progress: Progress, *manifests: str) -> Path:
    """Build the tool that `go/NAME` pins, once, and return the cache's folder that holds it.

    `manifests` are folders of the tool's module. Their YAML files are copied beside the tool.
    """
    module = pinned_module(name)

    def build(folder: Path) -> None:
        if name in _SEVERAL_TOOLS:
            (folder / name).mkdir()
        with compiler(folder, progress) as go:
            go.build(module, "tool", folder / name)
            source = Path(go.run(module, "list", "-f", "{{.Module.Dir}}", "tool").strip())
        for path in manifests:
            (folder / path).mkdir(parents=True)
            for file in (source / path).glob("*.yaml"):
                shutil.copyfile(file, folder / path / file.name)

    options = repr(manifests) + module.tags
    pins = hashlib.sha256((module.folder / "go.sum").read_bytes() + options.encode())
    return cached(f"tools/{name}-{pins.hexdigest()[:10]}", build)
