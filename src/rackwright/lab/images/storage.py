"""JuiceFS for the lab's nodes, and the images of the central store's services."""

import shutil
import tarfile
from pathlib import Path

from rackwright.lab.images.containers import Registry
from rackwright.lab.images.recipes import cache_name, container_root
from rackwright.progress import Progress
from rackwright.tools.cache import cached
from rackwright.tools.conda import conda_programs
from rackwright.tools.go_programs import go_program

_PACKAGES = "netbase,mount,redis-server,nginx"


def rclone(progress: Progress) -> Path:
    return conda_programs("rclone-1.73", ["rclone ==1.73.3"], progress) / "rclone"


def storage_files(progress: Progress) -> Path:
    """A folder for the mirror."""
    juicefs = go_program("juicefs", progress) / "juicefs"

    def build(folder: Path) -> None:
        progress("building the store's images with mmdebstrap")
        root, images = folder / "root", Registry(folder)
        container_root(root, "essential", _PACKAGES, progress)
        base = images.layer({".": root})
        shutil.rmtree(root)
        images.add("store/redis:7.0", [base])
        images.add("store/nginx:1.22", [base], user="101")
        for name, program in (("juicefs:1.4", juicefs), ("rclone:1.73", rclone(progress))):
            images.add(f"store/{name}", [base, images.layer({f"usr/bin/{program.name}": program})])
        with tarfile.open(folder / "juicefs.tar.gz", "w:gz", compresslevel=1) as archive:
            archive.add(juicefs, "juicefs")

    return cached(cache_name("storage", Path(__file__), str(juicefs)), build)
