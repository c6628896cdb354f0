"""The Pulumi engine and its Kubernetes provider.

They come from PATH, else from Pulumi's releases, else from their Go modules (pinned under `go/`).
The Python language host is not built: no version of its module is pinned, and `up` can do without.
"""

import os
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.runners.tools.cache import ToolUnavailableError, cache_root, cached, run
from rackwright.runners.tools.go_compiler import GoModule, compiler

ENGINE = "3.260.0"
BUILT_PROVIDER = "4.25.0"
_HOST = "pulumi-language-python"
_PINS = Path(__file__).parent / "go"


@dataclass(frozen=True)
class Engine:
    root: str | None
    """The folder whose `bin` holds the engine; None if it is on PATH."""

    @property
    def path(self) -> str:
        return os.pathsep.join([*([f"{self.root}/bin"] if self.root else []), os.environ["PATH"]])

    @property
    def has_language_host(self) -> bool:
        """Whether Pulumi's own Python language host is beside the engine."""
        engine = shutil.which("pulumi", path=self.path)
        return bool(engine and Path(engine).resolve().with_name(_HOST).exists())

    def environment(self) -> dict[str, str]:
        """Return the variables with which this engine and its own provider are found."""
        env = {"PATH": self.path}
        if self.root and Path(self.root, "bin", "pulumi-resource-kubernetes").exists():
            env["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = "true"
        return env


def _name() -> str:
    return f"tools/pulumi-{ENGINE}-{version('pulumi-kubernetes')}"


def expected_engine() -> Engine:
    """Return where the engine is or will be, without installing it."""
    ours = cache_root() / _name()
    program = shutil.which("pulumi")
    return Engine(None if program and not Path(program).is_relative_to(ours) else str(ours))


def ensure_engine(progress: Progress) -> Engine:
    """Return the engine, after installing it into the cache if PATH has none."""
    engine = expected_engine()
    if engine.root:
        if not Path(f"{engine.root}.done").exists():
            progress(f"waiting for Pulumi {ENGINE} to be installed in {engine.root}")
        cached(_name(), lambda folder: _install(folder, progress))
    return engine


def _install(folder: Path, progress: Progress) -> None:
    try:
        _download(folder)
    except (OSError, ToolUnavailableError) as error:
        progress(f"Pulumi's releases cannot be reached ({error}), so it is built from source")
        shutil.rmtree(folder / "bin", ignore_errors=True)
        _build(folder / "bin", progress)


def _download(folder: Path) -> None:
    from pulumi import automation
    from semver import VersionInfo

    try:
        automation.PulumiCommand.install(root=str(folder), version=VersionInfo.parse(ENGINE))
    except Exception as error:  # the SDK raises plain Exceptions
        raise ToolUnavailableError(str(error).strip().splitlines()[-1][:100]) from None
    plugin = ["plugin", "install", "resource", "kubernetes", version("pulumi-kubernetes")]
    run([folder / "bin" / "pulumi", *plugin])


def _build(target: Path, progress: Progress) -> None:
    programs = (
        (
            "pulumi",
            "pulumi",
            "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
            f"github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v{ENGINE}",
        ),
        (
            "pulumi-resource-kubernetes",
            "provider",
            ".",
            "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version"
            f"=v{BUILT_PROVIDER}",
        ),
    )
    with compiler(target.parent, progress) as go:
        for name, module, package, stamp in programs:
            go.build(GoModule(_PINS / module), package, target / name, stamp)
