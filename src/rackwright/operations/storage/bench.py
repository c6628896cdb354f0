"""Every GPU node writes at once, as in a checkpoint."""

import time
from dataclasses import dataclass

from rackwright.agent.storage import script
from rackwright.core.errors import BadInputError, suggest
from rackwright.core.progress import counted
from rackwright.operations.storage.executors import Site
from rackwright.operations.storage.remote_tasks import RemoteTask, follow, require_done
from rackwright.plan.storage.stores import access_mode, stores


@dataclass(frozen=True)
class Bench:
    cluster: str
    storage: str
    nodes: int
    size: int
    seconds: float
    """From the first node's start to the last one's end, by the nodes' clocks."""
    target: float
    slowest: str
    late: float
    """The seconds between the first node's start and the last node's."""

    @property
    def passed(self) -> bool:
        return self.seconds <= self.target


@dataclass(frozen=True)
class Load:
    storage: str
    pools: list[str]
    nodes: int
    writers: int
    """How many processes write on each node."""
    each: int

    @property
    def size(self) -> int:
        return self.nodes * self.writers * self.each


def load_of(site: Site, storage: str | None, size: int | None) -> Load:
    """Return what each node is to write. The store and size default to the checkpoint's."""
    cluster, checkpoint = site.cluster, site.cluster.spec.workload.checkpoint
    if checkpoint:
        storage, size = storage or checkpoint.to, size or checkpoint.size
    if not (storage and size):
        fix = "give it 'workload.checkpoint', or pass --storage and --size"
        raise BadInputError.of(cluster.name, "there is no checkpoint to measure", fix)
    if storage not in (known := stores(cluster)):
        raise BadInputError.of(
            "--storage", f"there is no storage '{storage}'", suggest(storage, known)
        )
    mode = access_mode(cluster, known[storage])
    claimed = mode == "static" or (mode == "class" and checkpoint and checkpoint.to == storage)
    if not (site.host_path(storage) or claimed):
        fix = "give it an 'address', or make it the checkpoints' pool and run 'up'"
        raise BadInputError.of("--storage", f"the nodes cannot all write to '{storage}'", fix)
    pools = [pool for pool in site.workers if cluster.server(pool).gpus] or site.workers
    pools = [str(cluster.spec.storage[storage].pool)] if mode == "local" else pools
    nodes, writers = max(site.size(pools), 1), max([1, *(cluster.server(p).gpus for p in pools)])
    return Load(storage, pools, nodes, writers, -(-size // (nodes * writers)))


def bench(site: Site, load: Load, target: float) -> Bench:
    """Have the nodes write their load at the same moment, and return how long that took."""
    executor, top = site.executor_for(load.storage, load.pools)
    start = time.time() + (
        3 + load.nodes / 50 if site.host_path(load.storage) else 30 + load.nodes / 10
    )
    task = RemoteTask(
        "bench", script("bench.sh"), (top, f"{start:.0f}", str(load.writers), str(load.each))
    )
    reports = follow(
        executor,
        task,
        lambda now: (
            f"waiting for {counted(sum(r.state == 'running' for r in now.values()), 'node')}"
        ),
        site.progress,
    )
    require_done(f"Writing to {load.storage}", reports)
    times = {node: list(map(float, report.last.split())) for node, report in reports.items()}
    starts, slowest = [began for began, _ in times.values()], max(times, key=lambda n: times[n][1])
    return Bench(
        cluster=site.cluster.name,
        storage=load.storage,
        nodes=len(times),
        size=load.size,
        seconds=times[slowest][1] - min(starts),
        target=target,
        slowest=slowest,
        late=max(starts) - min(starts),
    )
