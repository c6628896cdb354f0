"""What the lab's machines boot from and install from. Each piece is built once, into the cache."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rackwright.core.progress import Progress
from rackwright.lab.images import containers, packages, roots, stand_ins
from rackwright.lab.images.charts import chart_repository
from rackwright.lab.images.device_plugin import plugin_registry
from rackwright.lab.images.platform import platform_registry
from rackwright.lab.images.storage import storage_files


def build_all(
    progress: Progress,
    version: str,
    *,
    charts: bool = False,
    store: bool = False,
    plugin: bool = False,
) -> tuple[dict[str, Path], list[Path]]:
    """Build the images. Return each kind of machine's root, and the folders for the mirror.

    `version` is Kubernetes'. `charts` adds the platform's charts and images, `store` adds JuiceFS,
    and `plugin` adds NVIDIA's device plugin.
    """
    with ThreadPoolExecutor(3) as pool:
        systems = {kind: pool.submit(roots.machine_root, kind, progress) for kind in roots.KINDS}
        served = [
            pool.submit(packages.kubernetes_repository, progress, version),
            pool.submit(containers.registry, progress, version),
            pool.submit(packages.debian_repository, progress),
            pool.submit(stand_ins.simulated_repository, progress),
        ]
        if charts:
            served += [
                pool.submit(build, progress) for build in (platform_registry, chart_repository)
            ]
        if store:
            served.append(pool.submit(storage_files, progress))
        if plugin:
            served.append(pool.submit(plugin_registry, progress, version))
    return {kind: job.result() for kind, job in systems.items()}, [job.result() for job in served]
