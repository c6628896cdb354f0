"""What the image builders share."""

import hashlib
import shutil
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.runners.tools.cache import run
from rackwright.runners.tools.conda import conda_programs
from rackwright.runners.tools.debian import debian_mirror, debian_program

SUITE = "bookworm"
KUBERNETES = "1.34.3"
COREDNS = "1.8.4"
SIMULATED = Path(__file__).parent.parent / "simulated"


def cache_name(name: str, *inputs: object) -> str:
    """Return a cache folder's name that changes with the inputs. A Path counts by its content."""
    content = [item.read_bytes() if isinstance(item, Path) else item for item in inputs]
    return f"images/{name}-{hashlib.sha256(repr(content).encode()).hexdigest()[:10]}"


def bootstrap(target: Path, variant: str, packages: str, progress: Progress) -> None:
    """Install a Debian root file system with these packages into `target`, with mmdebstrap."""
    program = debian_program("mmdebstrap", "mmdebstrap", progress)
    mirror = debian_mirror(SUITE)
    # In its own mount namespace, a killed build leaves no mount on the host.
    run(
        [
            "unshare",
            "--mount",
            program,
            "--quiet",
            "--mode=root",
            f"--variant={variant}",
            '--aptopt=Acquire::Retries "3"',
            f"--include={packages}",
            SUITE,
            target,
            *([mirror] if mirror else []),
        ]
    )


def container_root(target: Path, variant: str, packages: str, progress: Progress) -> None:
    """Install a Debian root file system into `target`, without what a container does not need."""
    bootstrap(target, variant, packages, progress)
    for unused in ("usr/share/doc", "usr/share/man", "usr/share/locale", "var/lib/apt", "dev"):
        shutil.rmtree(target / unused, ignore_errors=True)


def kubernetes_programs(progress: Progress, version: str = KUBERNETES) -> Path:
    """Return the folder with conda-forge's builds of Kubernetes and CoreDNS."""
    specs = [f"kubernetes-{part} =={version}" for part in ("server", "node", "client")]
    return conda_programs(f"kubernetes-{version}", [*specs, f"coredns =={COREDNS}"], progress)
