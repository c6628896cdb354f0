"""A resumable, verified copy from an old pool into a JuiceFS volume."""

import zlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from rackwright.agent.storage import script
from rackwright.core.errors import BadInputError, StepFailedError, suggest
from rackwright.document.units import decimal_bytes
from rackwright.operations.storage.executors import Site
from rackwright.operations.storage.remote_tasks import (
    Executor,
    OnNodes,
    RemoteTask,
    Reports,
    follow,
    in_pods,
    require_done,
)
from rackwright.plan.storage.file_systems import file_systems
from rackwright.plan.storage.stores import mount_point
from rackwright.plan.storage.volumes import Claim, claims, is_declared
from rackwright.plan.storage.warming import warm_rate
from rackwright.runners.cluster_api import connect


@dataclass(frozen=True)
class Copy:
    executor: Executor
    task: RemoteTask
    description: str


def _volume(site: Site, option: str, path: str) -> tuple[Claim, str]:
    """Return the claim that a path starts with, and the rest of the path."""
    known = {f"{c.tenant}/{c.name}": c for c in claims(site.cluster) if is_declared(c) and c.is_own}
    parts = PurePosixPath(path).parts
    if (name := "/".join(parts[:2])) not in known or ".." in parts:
        message = f"{site.cluster.name} has no volume for '{path}'"
        raise BadInputError.of(option, message, suggest(name, known))
    return known[name], "".join(f"/{part}" for part in parts[2:])


def plan_copy(site: Site, source: str, target: str, rate: int | None, *, overwrite: bool) -> Copy:
    """Check the two paths, and return a copy that is ready to run on a node or in a pod."""
    cluster, (claim, inner) = site.cluster, _volume(site, "--to", target)
    if claim.storage not in file_systems(cluster) or claim.read_only:
        message = f"{claim.tenant}/{claim.name} is on no JuiceFS that this cluster can write to"
        raise BadInputError.of("--to", message, "name a volume on the central store")
    executor: Executor
    if source.startswith("/"):
        if not (top := mount_point(cluster, claim.storage)):
            message = f"the nodes of {cluster.name} do not have '{claim.storage}' mounted"
            raise BadInputError.of("--from", message, "name a volume, as TENANT/VOLUME")
        if not (nodes := site.nodes(site.workers)[:1]):
            raise StepFailedError(f"{cluster.name} has no worker in service to copy on.")
        executor, where = OnNodes(site.project, cluster, nodes), nodes[0].name
        paths = (source.rstrip("/") or "/", top, f"{top}/{claim.folder}{inner}")
    else:
        old, within = _volume(site, "--from", source)
        if old.tenant != claim.tenant or old == claim:
            message = "a pod can copy only between two volumes of one tenant"
            raise BadInputError.of("--from", message, "name another, or a path on a node")
        api = connect(site.project, cluster, claim.tenant)
        executor = in_pods(api, cluster, {"/old": old.name, "/new": claim.name}, site.workers)
        paths, where = (f"/old{within}", "/new", f"/new{inner}"), f"a pod of {claim.tenant}"
    cap = rate or warm_rate(cluster, claim.storage)
    words = (*paths, f"{cluster.name}:{source}", f"{cap or 0:.0f}", "yes" if overwrite else "no")
    task = RemoteTask(
        f"copy-{zlib.crc32(target.encode()):08x}", script("copy_tree.py"), words, "python3"
    )
    speed = f", at up to {decimal_bytes(cap)}/s" if cap else ""
    return Copy(executor, task, f"{source} to {target}, on {where}{speed}")


def run_copy(site: Site, copy: Copy) -> str:
    """Run the copy, and return the last line of its comparison of the two trees."""

    def describe(reports: Reports) -> str:
        words = next(iter(reports.values())).last.split()
        known = len(words) == 2 and words[1].isdigit()
        return f"{words[0]}: {decimal_bytes(int(words[1]))}" if known else ""

    reports = follow(copy.executor, copy.task, describe, site.progress)
    require_done(f"Copying {copy.description}", reports)
    return next(iter(reports.values())).last
