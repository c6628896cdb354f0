"""NVIDIA's real device plugin, and the simulated NVML library that it runs on."""

import json
import shutil
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.lab.go_programs import go_program
from rackwright.lab.images.containers import Registry, registry
from rackwright.lab.images.recipes import SIMULATED, cache_name
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.debian import debian_program

_NAME, _VERSION = "nvidia-device-plugin", "0.20.2"
PLUGIN_IMAGE = f"lab.invalid/{_NAME}:{_VERSION}"
"""It is built only for a spec that names it."""
_SOURCE, _LIBRARY = SIMULATED / "libnvidia-ml.c", "libnvidia-ml.so.1"


def device_plugin(progress: Progress) -> Path:
    """Build NVIDIA's device plugin once, and return the program's path."""
    return go_program(_NAME, progress) / _NAME


def simulated_nvml(progress: Progress) -> Path:
    """Compile the simulated NVML library once, and return its path."""

    def build(folder: Path) -> None:
        compiler = shutil.which("cc") or debian_program("tcc", "tcc", progress)
        run([compiler, "-shared", "-fPIC", "-nostdlib", "-o", folder / _LIBRARY, _SOURCE])

    return cached(cache_name("nvml", _SOURCE), build) / _LIBRARY


def plugin_registry(progress: Progress, kubernetes: str) -> Path:
    """Build the plugin's image over the lab's CUDA image, and return a folder for the mirror."""
    cuda = registry(progress, kubernetes) / "tags/cuda/12"
    files = {
        f"usr/bin/{_NAME}": device_plugin(progress),
        f"usr/lib/x86_64-linux-gnu/{_LIBRARY}": simulated_nvml(progress),
    }

    def build(folder: Path) -> None:
        images = Registry(folder)
        layers = [*json.loads(cuda.read_text())["layers"], images.layer(files)]
        images.add(f"{_NAME}:{_VERSION}", layers, [_NAME], ["NVIDIA_VISIBLE_DEVICES=all"])

    return cached(cache_name(_NAME, Path(__file__), cuda, *map(str, files.values())), build)
