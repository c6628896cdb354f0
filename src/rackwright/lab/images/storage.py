"""JuiceFS for the lab's nodes, and the images of the central store's services."""

import shutil
import tarfile
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.lab.go_programs import go_program
from rackwright.lab.images.containers import Registry
from rackwright.lab.images.recipes import cache_name, container_root
from rackwright.runners.tools.cache import cached
from rackwright.runners.tools.conda import conda_programs

_PACKAGES = "netbase,mount,redis-server,nginx"
_DATABASE_PACKAGES = "netbase,postgresql-15,patroni,python3-kubernetes"


def rclone(progress: Progress) -> Path:
    """Return the path of conda-forge's build of rclone."""
    return conda_programs("rclone-1.73", ["rclone ==1.73.3"], progress) / "rclone"


def services_root(progress: Progress) -> Path:
    """Build the root file system of the Redis, nginx and shell images, and return its folder."""

    def build(folder: Path) -> None:
        progress("building the store's images with mmdebstrap")
        container_root(folder / "root", "essential", _PACKAGES, progress)

    return cached(cache_name("storage-root", _PACKAGES), build) / "root"


def database_root(progress: Progress) -> Path:
    """Build the root file system of the database's image, and return its folder.

    It has Debian's PostgreSQL and Patroni, with the user's id and the PATH that Spilo has.
    """

    def build(folder: Path) -> None:
        progress("building the database's image with mmdebstrap")
        root = folder / "root"
        container_root(root, "essential", _DATABASE_PACKAGES, progress)
        shutil.rmtree(root / "var/lib/postgresql")
        (root / "etc/passwd").write_text(
            "root:x:0:0::/root:/bin/sh\npostgres:x:101:103::/:/bin/sh\n"
        )
        for program in ("initdb", "psql"):
            (root / "usr/local/bin" / program).symlink_to(f"/usr/lib/postgresql/15/bin/{program}")

    return cached(cache_name("database-root", _DATABASE_PACKAGES), build) / "root"


def storage_files(progress: Progress) -> Path:
    """Build the store's images and JuiceFS's archive, and return a folder for the mirror."""
    juicefs = go_program("juicefs", progress) / "juicefs"

    def build(folder: Path) -> None:
        images = Registry(folder)
        base = images.layer({".": services_root(progress)})
        images.add("store/postgres:15", [images.layer({".": database_root(progress)})])
        images.add("store/redis:7.0", [base])
        images.add("store/shell:12", [base])
        images.add("store/nginx:1.22", [base], user="101")
        for name, program in (("juicefs:1.4", juicefs), ("rclone:1.73", rclone(progress))):
            images.add(f"store/{name}", [base, images.layer({f"usr/bin/{program.name}": program})])
        with tarfile.open(folder / "juicefs.tar.gz", "w:gz", compresslevel=1) as archive:
            archive.add(juicefs, "juicefs")

    return cached(cache_name("storage", Path(__file__), str(juicefs)), build)
