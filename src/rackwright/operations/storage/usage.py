"""How much of each volume is used, against its limits."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from rackwright.agent.storage import script
from rackwright.core.errors import StepFailedError
from rackwright.operations.storage.executors import Site
from rackwright.operations.storage.remote_tasks import RemoteTask, follow, require_done
from rackwright.plan.storage.file_systems import file_systems
from rackwright.plan.storage.volumes import Claim, claims, quotas
from rackwright.runners.cluster_api import connect


@dataclass(frozen=True)
class Usage:
    storage: str
    volume: str
    """TENANT/VOLUME, and for a personal folder /users/NAME."""
    used: int | None
    size: int
    files: int | None
    max_files: int | None


def of_file_system(site: Site, storage: str) -> list[Usage]:
    """Return the usage of each folder that has a quota in a JuiceFS store."""
    limits = quotas([site.cluster], storage)
    if not limits:
        return []
    executor, top = site.executor_for(storage, site.workers, one=True)
    task = RemoteTask("usage", script("usage.sh"), (top, *(limit.folder for limit in limits)))
    reports = follow(executor, task, lambda _: "", site.progress)
    require_done(f"Asking {storage} in {site.cluster.name}", reports)
    rows = [line.split() for report in reports.values() for line in report.lines]
    figures: dict[str, tuple[int | None, int | None]] = {n: (int(b), int(f)) for n, b, f in rows}
    return [
        Usage(storage, limit.folder.partition("/")[2], used, limit.size, files, limit.files or None)
        for limit in limits
        for used, files in [figures.get(limit.folder, (None, None))]
    ]


def of_claims(site: Site) -> list[Usage]:
    """Return the usage that the kubelets report. They know only the volumes that pods mount."""
    others = [c for c in claims(site.cluster) if c.storage not in file_systems(site.cluster)]
    listed = [
        claim for claim in others if claim.is_own and claim.access_mode not in ("design", "local")
    ]
    # For a folder of NFS or Lustre a kubelet would give the whole file system's figures.
    measured = {(c.tenant, c.name) for c in listed if c.access_mode in ("class", "device")}
    reported = _from_kubelets(site, measured) if measured and site.cluster.has_api else {}

    def row(claim: Claim) -> Usage:
        stats = reported.get((claim.tenant, claim.name), {})
        used, files = stats.get("usedBytes"), stats.get("inodesUsed")
        return Usage(
            claim.storage, f"{claim.tenant}/{claim.name}", used, claim.volume.size, files, None
        )

    return list(map(row, listed))


def _from_kubelets(
    site: Site, wanted: set[tuple[str, str]]
) -> dict[tuple[str, str], dict[str, int]]:
    api = connect(site.project, site.cluster)
    nodes = {
        key: pod["spec"]["nodeName"]
        for pod in api.items("/api/v1/pods", fieldSelector="status.phase=Running")
        for volume in pod["spec"].get("volumes", ())
        for key in [
            (pod["metadata"]["namespace"], volume.get("persistentVolumeClaim", {}).get("claimName"))
        ]
        if key in wanted
    }

    def ask(node: str) -> dict[tuple[str, str], dict[str, int]]:
        with suppress(StepFailedError):
            summary = api.request("GET", f"/api/v1/nodes/{node}/proxy/stats/summary")
            volumes = [volume for pod in summary["pods"] for volume in pod.get("volume", ())]
            return {
                (v["pvcRef"]["namespace"], v["pvcRef"]["name"]): v for v in volumes if "pvcRef" in v
            }
        return {}

    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(ask, set(nodes.values()))
        return {key: stats for answer in answers for key, stats in answer.items() if key in wanted}
