"""Fills the nodes' caches with the datasets that the spec names."""

from dataclasses import dataclass

from rackwright.agent.storage import script
from rackwright.core.errors import StepFailedError
from rackwright.core.progress import counted
from rackwright.core.waiting import FOREVER, wait_until
from rackwright.document.units import decimal_bytes
from rackwright.operations.storage.cache_group import warm_group
from rackwright.operations.storage.executors import Site
from rackwright.operations.storage.remote_tasks import RemoteTask, Reports, follow, require_done
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.storage.cache_group import member_pool
from rackwright.plan.storage.volumes import operators_claim
from rackwright.plan.storage.warming import Warming, enterprise_group, warmings
from rackwright.runners.cluster_api import connect
from rackwright.spec.storage import CENTRAL


@dataclass(frozen=True)
class Warmed:
    cluster: str
    dataset: str
    nodes: int
    size: int
    fetched: int
    """The bytes that all nodes have fetched. Only nodes that Rackwright builds count them."""

    def __str__(self) -> str:
        cached = f"{decimal_bytes(self.size)} on {counted(self.nodes, 'node')}"
        return f"{self.dataset} in {self.cluster}: {cached}, {decimal_bytes(self.fetched)} fetched"


def pending(site: Site) -> list[Warming]:
    """Return the datasets to warm, leaving out those whose pools have no node to work on."""
    return [warming for warming in warmings(site.cluster) if site.size(warming.pools)]


def warm(site: Site) -> list[Warmed]:
    """Warm one dataset after another, so that each has the whole cap, and return the results."""
    return [_warm_one(site, warming) for warming in pending(site)]


def _warm_one(site: Site, warming: Warming) -> Warmed:
    if enterprise_group(site.cluster, warming.storage):
        return _by_operator(site, warming)
    if warming.storage == CENTRAL and (pool := member_pool(site.cluster)):
        name, members = site.cluster.name, site.cluster.sizes[pool]
        return Warmed(name, warming.dataset, members, *warm_group(site, warming))
    return _on_each_node(site, warming)


def _totals(reports: Reports) -> tuple[int, int, int]:
    """Return the bytes that all nodes have done, the dataset's size, and the bytes fetched."""
    rows = [r.last.split() for r in reports.values()]
    figures = [list(map(int, row)) for row in rows if len(row) == 3 and "".join(row).isdigit()]
    done, size, fetched = zip(*figures, (0, 0, 0), strict=True)
    return sum(done), max(size), sum(fetched)


def _on_each_node(site: Site, warming: Warming) -> Warmed:
    capped = f"{operators_claim(warming.storage)}-warm"
    executor, top = site.executor_for(warming.storage, warming.pools, claim=capped)
    nodes = site.size(warming.pools)
    task = RemoteTask("warm", script("warm.sh"), (f"{top}/{warming.folder}",))
    if site.host_path(warming.storage):
        rate = f"{(warming.rate or 0) / nodes:.0f}"
        task = RemoteTask("warm", script("warm.py"), (top, warming.folder, rate), "python3")

    def describe(reports: Reports) -> str:
        done, size, fetched = _totals(reports)
        share = f"{done / (size * nodes):.0%} of {decimal_bytes(size)}" if size else "listing it"
        share += f" on {counted(nodes, 'node')}"
        return f"{warming.dataset}: {share}, {decimal_bytes(fetched)} fetched"

    reports = follow(executor, task, describe, site.progress)
    require_done(f"Warming {warming.dataset} in {site.cluster.name}", reports)
    return Warmed(site.cluster.name, warming.dataset, nodes, *_totals(reports)[1:])


def _by_operator(site: Site, warming: Warming) -> Warmed:
    """Follow the warming that the stack has asked JuiceFS's operator for."""
    api = connect(site.project, site.cluster, SYSTEM_NAMESPACE)
    path = f"{api.custom_path('juicefs.io', 'warmups')}/{warming.dataset}"

    def read_phase() -> str:
        status = api.request("GET", path).get("status", {})
        if (phase := status.get("phase", "waiting")) not in ("Complete", "Failed"):
            site.progress(f"{warming.dataset}: {phase} {status.get('progress', '')}")
            return ""
        return str(phase)

    if wait_until(read_phase, timeout=FOREVER, interval=15) == "Failed":
        raise StepFailedError(f"The WarmUp {warming.dataset} in {site.cluster.name} failed.")
    nodes = site.size(warming.pools)
    return Warmed(site.cluster.name, warming.dataset, nodes, warming.size or 0, 0)
