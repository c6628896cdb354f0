"""Images for the platform's components, each with the real program where the product expects it."""

from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress
from rackwright.lab.images.charts import CONTROLLERS, controller
from rackwright.lab.images.containers import Registry
from rackwright.lab.images.recipes import SIMULATED, cache_name, container_root
from rackwright.runners.tools.cache import cached
from rackwright.runners.tools.conda import conda_programs

_PACKAGES = "python3,busybox-static,netbase,nginx,docker-registry,openssh-server,openmpi-bin"
_CONDA = ("crane ==0.21.6", "ttyd ==1.7.7")
_ENGINE, _NCCL_TESTS = SIMULATED / "inference_engine.py", SIMULATED / "nccl_tests.py"


def _root(progress: Progress) -> Path:
    def build(folder: Path) -> None:
        progress("building the platform's images with mmdebstrap")
        root = folder / "root"
        container_root(root, "essential", _PACKAGES, progress)
        for applet in ("wget", "nc"):
            (root / "usr/local/bin" / applet).symlink_to("/bin/busybox")

    return cached(cache_name("platform-root", _PACKAGES), build) / "root"


def platform_registry(progress: Progress) -> Path:
    """Build the images of the platform's components, and return a folder for the mirror."""
    programs = {name: controller(name, progress) / name for name in CONTROLLERS}

    def build(folder: Path) -> None:
        images, tools = Registry(folder), conda_programs("dev-machine", _CONDA, progress)
        root = _root(progress)
        base = images.layer({".": root})
        for name, program in programs.items():
            images.add(f"{name}:{CONTROLLERS[name]}", [images.layer({name: program})], [f"/{name}"])
        registry = images.layer({"usr/bin/registry": root / "usr/bin/docker-registry"})
        images.add("registry:2.8", [base, registry])
        images.add("nginx:1.22", [base], user="101")
        images.add("busybox:1.35", [base])
        images.add("crane:0.21", [base, images.layer({"ko-app/crane": tools / "crane"})])
        # conda-forge's ttyd is not static, as its maker's is. So it is in the dev machine's own
        # image, at the path that its libraries were installed for.
        write_atomic(folder / "ttyd", f'#!/bin/sh\nexec "{tools}/ttyd" "$@"\n', 0o755)
        images.add("ttyd:1.7", [base, images.layer({"usr/bin/ttyd": folder / "ttyd"})])
        ttyd = {str(path)[1:]: path for path in (tools / "ttyd", tools.parent / "lib")}
        images.add("research:1", [base, images.layer(ttyd)])
        write_atomic(folder / "vllm", _ENGINE.read_bytes(), 0o755)
        images.add("simulated-vllm:1", [base, images.layer({"usr/bin/vllm": folder / "vllm"})])
        write_atomic(folder / "nccl", _NCCL_TESTS.read_bytes(), 0o755)
        test = images.layer({"usr/bin/all_reduce_perf": folder / "nccl"})
        images.add("simulated-nccl-tests:1", [base, test])

    inputs = (Path(__file__), _ENGINE, _NCCL_TESTS, *map(str, programs.values()))
    return cached(cache_name("platform", *inputs), build)
