"""Builds the simulated libcuda.so.1."""

import shutil
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.lab.images.recipes import SIMULATED, cache_name
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.debian import debian_program

_SOURCE, _LIBRARY = SIMULATED / "libcuda.c", "libcuda.so.1"


def compile_libcuda(folder: Path, version: str, progress: Progress, root: str = "") -> Path:
    """Compile the library into `folder`, and return its path.

    It is linked against nothing, so it loads whatever C library the host and the node have.
    """
    compiler = shutil.which("cc") or debian_program("tcc", "tcc", progress)
    options = ["-shared", "-fPIC", "-nostdlib", f'-DVERSION="{version}"', f'-DROOT="{root}"']
    run([compiler, *options, "-o", folder / _LIBRARY, _SOURCE])
    return folder / _LIBRARY


def simulated_libcuda(version: str, progress: Progress) -> Path:
    """Return the library for a driver version, which is compiled once into the cache."""

    def build(folder: Path) -> None:
        compile_libcuda(folder, version, progress)

    return cached(cache_name("libcuda", version, _SOURCE), build) / _LIBRARY
