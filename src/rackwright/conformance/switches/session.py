"""Probes the selected Ethernet switches all at once, and judges each beside its peers."""

from collections import Counter, defaultdict
from concurrent.futures import Executor, Future
from functools import partial

from rackwright.agent.check import LIKE_PEERS, Census, Comparison, differences
from rackwright.agent.faults import Fault
from rackwright.agent.unknown import Unknown
from rackwright.conformance.switches.checks import Probe, compare
from rackwright.plan import ClusterPlan
from rackwright.plan.network.switch_state import switch_states
from rackwright.project import Project, Selection
from rackwright.runners.switch_shell import switch_shell


class SwitchSession:
    def __init__(self, pool: Executor) -> None:
        self._pool = pool
        self.probes: dict[str, Probe] = {}
        self._fabrics: dict[str, tuple[str, str]] = {}
        self._started: dict[str, Future[dict[str, list[Comparison]]]] = {}
        self._censuses: dict[tuple[object, ...], Census] = {}

    def add(self, project: Project, cluster: ClusterPlan, selection: Selection) -> None:
        """Add a probe for each of the cluster's selected Ethernet switches, and start none."""
        resting = frozenset(node.name for node in cluster.nodes if node.state == "maintenance")
        # A node that is verified too reports its own dead rail, with the NIC's name.
        verified = resting | {n.name for n in cluster.nodes if selection.takes(n.name, n.rack)}
        switches = {switch.name: switch for switch in cluster.switches}
        for state in switch_states(cluster):
            if selection.takes(state.name, cluster.places[state.name].rack.name):
                shell = switch_shell(project, cluster, switches[state.name])
                probe = Probe(state, shell, verified if state.qos else resting)
                self.include(probe, cluster.name, switches[state.name].fabric)

    def include(self, probe: Probe, cluster: str, fabric: str) -> None:
        """Add one probe. Its peers are the switches of the same model in that fabric."""
        self.probes[probe.switch.name], self._fabrics[probe.switch.name] = probe, (cluster, fabric)

    def start(self, name: str) -> "Future[dict[str, list[Comparison]]]":
        """Start a switch's checks unless they have been started, and return their future."""
        if name not in self._started:
            self._started[name] = self._pool.submit(compare, self.probes[name])
        return self._started[name]

    def judge(self, name: str, check: str) -> list[Fault]:
        """Wait for a switch's checks, and return the faults that one of them has found."""
        comparisons = self.start(name).result()[check]
        return list(differences(name, check, comparisons, partial(self._census, name, check)))

    def _kind(self, name: str) -> tuple[object, ...]:
        return *self._fabrics[name], self.probes[name].switch.model

    def _census(self, name: str, check: str) -> Census:
        kind = self._kind(name)
        if (kind, check) not in self._censuses:
            counts: dict[str, Counter[object]] = defaultdict(Counter)
            for peer in [self.start(other) for other in self.probes if self._kind(other) == kind]:
                for subject, expected, actual in peer.result()[check]:
                    if expected is LIKE_PEERS and not isinstance(actual, Unknown):
                        counts[subject][actual] += 1
            self._censuses[kind, check] = counts
        return self._censuses[kind, check]
