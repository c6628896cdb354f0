"""Warms a cache group: some members share out a dataset's blocks, and ask the group for each."""

import shlex
from collections.abc import Sequence

from rackwright.agent.checks.cache_group import CLIENT
from rackwright.core.errors import StepFailedError
from rackwright.document.units import decimal_bytes
from rackwright.operations.storage.executors import Site
from rackwright.operations.storage.remote_tasks import (
    OnNodes,
    RemoteTask,
    Reports,
    follow,
    require_done,
)
from rackwright.plan import Node
from rackwright.plan.storage.warming import Warming

MOST_NODES = 32
"""Each node lists the whole dataset, which loads the database. No block passes through them."""
_WORTH_REPEATING = 0.2
"""The share that may be missing just because a member left, or JuiceFS rewrote a file."""


def warm_group(site: Site, warming: Warming) -> tuple[int, int]:
    """Return the dataset's size and the bytes that were fetched. A node that fails is left out."""
    what = f"Warming {warming.dataset} in {site.cluster.name}"
    able, fetched, may_repeat = site.nodes(warming.pools), 0, True
    while True:
        nodes = able[:MOST_NODES]
        reports = _run(site, warming, "fill", nodes)
        fetched += _totals(reports)[1]
        if not _failed(reports):  # only now, since one node's part can push another's out
            reports = _run(site, warming, "check", nodes)
        size, _, missing = _totals(reports)
        if failed := _failed(reports):
            if len(failed) == len(nodes):
                require_done(what, reports)
            for name in failed:
                site.progress(f"{warming.dataset}: going on without {name}: {reports[name].last}")
            able = [node for node in able if node.name not in failed]
        elif not missing:
            return size, fetched
        elif may_repeat and missing <= size * _WORTH_REPEATING:
            may_repeat = False
        else:
            raise StepFailedError(
                f"{what} failed: {decimal_bytes(missing)} of {decimal_bytes(size)} is not in the "
                "cache group. The group is too small, or the files are still changing."
            )


def _run(site: Site, warming: Warming, step: str, nodes: Sequence[Node]) -> Reports:
    arguments = (step, warming.folder, f"{warming.rate or 0:.0f}", *(node.ip for node in nodes))
    task = RemoteTask("warm", f'exec {shlex.join(CLIENT)} "$@"', arguments)

    def describe(reports: Reports) -> str:
        done, fetched, _ = map(decimal_bytes, _totals(reports))
        figures = f"{done} in the group, {fetched} fetched" if step == "fill" else f"{done} checked"
        return f"{warming.dataset}: {figures}"

    return follow(OnNodes(site.project, site.cluster, nodes), task, describe, site.progress)


def _failed(reports: Reports) -> list[str]:
    return [name for name, report in reports.items() if report.state == "failed"]


def _totals(reports: Reports) -> tuple[int, int, int]:
    """Return the bytes done, fetched and missing, from each node's latest figures."""
    latest = [[0, 0, 0]]
    for report in reports.values():
        rows = (line.split() for line in reversed(report.lines))
        figures = next((row for row in rows if len(row) == 3 and "".join(row).isdigit()), None)
        latest += [list(map(int, figures))] if figures else []
    done, fetched, missing = map(sum, zip(*latest, strict=True))
    return done, fetched, missing
