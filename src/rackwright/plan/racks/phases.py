"""What each build phase adds. A phase installs a part of the final plan, so it moves nothing."""

from typing import NamedTuple

from rackwright.plan import Plan
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.racks.materials import Bill, combined, materials
from rackwright.plan.racks.power import supply


class Stage(NamedTuple):
    """A cluster, or the fleet, when some phase is built."""

    gpus: int
    it_watts: int
    bill: Bill


class Phase(NamedTuple):
    name: str
    adds: Stage
    reaches: Stage


def phases(plan: Plan) -> list[Phase]:
    """Return what each build phase adds.

    A cluster starts at the first phase that names it, and a pool likewise within its cluster. What
    no phase names is there from the start, at its present size.
    """
    schedule = plan.spec.fleet.phases
    if not schedule:
        return []
    sizes: dict[str, dict[str, int]] = {}
    for clusters in schedule.values():
        for name, pools in clusters.items():
            sizes.setdefault(name, {}).update(dict.fromkeys(pools, 0))
    stages = {name: _stage(c) for name, c in plan.clusters.items() if name not in sizes}
    result, before = [], Stage(0, 0, Bill())
    for phase, clusters in schedule.items():
        for name, pools in clusters.items():
            sizes[name] |= pools
            stages[name] = _stage(plan.clusters[name].at_size(sizes[name]))
        gpus, watts, bills = zip(*stages.values(), strict=True) if stages else ((), (), ())
        now = Stage(sum(gpus), sum(watts), combined(bills))
        adds = Stage(now.gpus - before.gpus, now.it_watts - before.it_watts, now.bill - before.bill)
        result.append(Phase(phase, adds, now))
        before = now
    return result


def _stage(cluster: ClusterPlan) -> Stage:
    return Stage(cluster.gpus, supply(cluster).it_watts, materials(cluster))
