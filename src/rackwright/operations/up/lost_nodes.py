"""The nodes that `up` goes on without, and how many it can spare."""

import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan, Node
from rackwright.plan.platform.state import tolerated
from rackwright.project import Project, Selection
from rackwright.runners.cluster_api import connect, node_states, unready_nodes
from rackwright.runners.ssh import root_shell

_PARALLEL = 64
_log = logging.getLogger(__name__)


class LostNodes:
    def __init__(self, project: Project, selection: Selection) -> None:
        self._project, self._selection = project, selection
        self._reasons: dict[str, dict[str, str]] = {}
        self.news: dict[str, str] = {}
        """Why each node was lost, since the caller last emptied this."""

    def __bool__(self) -> bool:
        return any(self._reasons.values())

    def of(self, cluster: str) -> frozenset[str]:
        """Return the names of the nodes that this cluster has lost so far."""
        return frozenset(self._reasons.get(cluster, ()))

    def selection(self, cluster: ClusterPlan) -> Selection:
        """Return the run's selection without this cluster's lost nodes."""
        return replace(self._selection, without=self.of(cluster.name))

    def can_spare(self, cluster: ClusterPlan, names: Iterable[str]) -> bool:
        """Return whether the cluster can do without these nodes too.

        More than a few failures have a common cause, and etcd needs most of its members.
        """
        lost = self.of(cluster.name).union(names)
        size, controls = sum(cluster.sizes.values()), cluster.serving_controls
        has_quorum = not controls or 2 * len(lost.intersection(controls)) < len(controls)
        return has_quorum and len(lost) <= tolerated(size) and len(lost) < size

    def add(self, cluster: ClusterPlan, reasons: Mapping[str, str]) -> bool:
        """Go on without these nodes, if they can be spared. Return whether they can."""
        if not self.can_spare(cluster, reasons):
            return False
        known = self._reasons.setdefault(cluster.name, {})
        self.news |= (new := {name: why for name, why in reasons.items() if name not in known})
        known |= new
        return True

    def unreachable(self, cluster: ClusterPlan, names: Iterable[str]) -> dict[str, str]:
        """Return those of the named nodes that take no login, other than the lost ones."""
        wanted = set(names) - self.of(cluster.name)
        nodes = [n for n in cluster.nodes if n.name in wanted and n.state != "maintenance"]

        def failure(node: Node) -> str | None:
            try:
                root_shell(self._project, cluster, node.ip)("true", "")
            except StepFailedError as error:
                return f"unreachable: {error}"
            return None

        with ThreadPoolExecutor(_PARALLEL) as pool:
            answers = zip(nodes, pool.map(failure, nodes), strict=True)
            return {node.name: why for node, why in answers if why}

    def not_ready(self, cluster: ClusterPlan) -> dict[str, str]:
        """Return the selected nodes that Kubernetes does not call Ready."""
        if not (cluster.has_api and self._project.kubeconfig_of(cluster).exists()):
            return {}
        # An adopted cluster may have nodes that are in none of the spec's pools.
        pools = cluster.spec.pools.values() if cluster.spec.adopt else ()
        selectors = {_labels(pool.selector) for pool in pools} or {""}
        try:
            api = connect(self._project, cluster)
            unready = {n: s for labels in selectors for n, s in unready_nodes(api, labels).items()}
        except StepFailedError as error:
            _log.debug("the Nodes of %s cannot be listed: %s", cluster.name, error)
            return {}  # the stage that needs the API says what is wrong with it
        chosen = set(self.chosen(cluster))
        return {
            name: f"its Node is {state}"
            for name, state in unready.items()
            if (self._selection.takes(name, "") if cluster.spec.adopt else name in chosen)
        }

    def by_pool(self, cluster: ClusterPlan) -> dict[str, int]:
        """Return how many nodes each pool of an adopted cluster has lost."""
        if not (cluster.spec.adopt and (lost := self.of(cluster.name))):
            return {}
        api, counts = connect(self._project, cluster), dict[str, int]()
        # A pool with no selector has the nodes that are left.
        for name, pool in sorted(cluster.spec.pools.items(), key=lambda item: not item[1].selector):
            members = lost.intersection(node_states(api, _labels(pool.selector)))
            counts[name], lost = len(members), lost - members
        return counts

    def chosen(self, cluster: ClusterPlan) -> list[str]:
        """Return the names of the selected nodes that are not in maintenance, lost or not."""
        in_service = (node for node in cluster.nodes if node.state != "maintenance")
        return [node.name for node in in_service if self._selection.takes(node.name, node.rack)]


def _labels(selector: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in selector.items())
