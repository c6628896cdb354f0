"""Turns the differences between plan and discovery into instructions for an installer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rackwright.agent.parsers.discovered import Discovery, Link
from rackwright.agent.parsers.lldp import is_spelt_like
from rackwright.plan import ClusterPlan
from rackwright.plan.cabling.identify import Plug, identify
from rackwright.plan.network.model import Cable
from rackwright.plan.network.port_aliases import port_aliases

Kind = Literal[
    "missing", "swapped", "wrong-rail", "misplaced", "slow", "narrow", "unexpected", "unclear"
]


@dataclass(frozen=True)
class CablingFault:
    kind: Kind
    cluster: str
    rack: str
    """Where the work is."""
    instruction: str


@dataclass(frozen=True)
class Comparison:
    checked: int
    """Planned cables that the discoveries could have seen."""
    faults: tuple[CablingFault, ...]
    notes: tuple[str, ...] = ()
    unheard: frozenset[str] = frozenset()
    """The devices at whose cables nothing was heard."""


def compare(
    cluster: ClusterPlan, discoveries: Sequence[Discovery], down: Collection[str] = ()
) -> Comparison:
    """Return how the discovered links differ from the planned cables.

    A node that is `down`, like one in maintenance, need not have been discovered.
    """
    comparer = _Comparer(cluster, [identify(cluster, discovery) for discovery in discoveries])
    comparer.in_maintenance.update(down)
    cables = comparer.covered()
    faults = [fault for cable in cables for fault in comparer.judge(cable)]
    faults += comparer.unexpected()
    return Comparison(len(cables), (*faults,), (*comparer.notes,), frozenset(comparer.unheard))


class _Comparer:
    def __init__(self, cluster: ClusterPlan, discoveries: list[Discovery]) -> None:
        self.cluster, self.discoveries = cluster, discoveries
        self.switches = {switch.name: switch for switch in cluster.switches}
        self.planned = {end[:2]: cable for cable in cluster.cables for end in (cable.a, cable.b)}
        self.peer: dict[Plug, Plug] = {}
        self.links: dict[Plug, Link] = {}
        self.unclear: dict[Plug, list[Plug]] = {}
        """The ports that hear several neighbours, of which none is the planned one."""
        self.notes: list[str] = []
        heard: dict[Plug, dict[Plug, Link]] = {}
        swept = [link for sweep in discoveries if sweep.infiniband for link in sweep.links]
        for link in (link for sweep in discoveries if not sweep.infiniband for link in sweep.links):
            heard.setdefault(link.a[:2], {})[link.b[:2]] = link
        # A port that hears one neighbour is the better witness, so its link comes later and counts.
        by_doubt = sorted(heard.items(), key=lambda item: -len(item[1]))
        for link in (*swept, *filter(None, (self._cabled(*item) for item in by_doubt))):
            a, b = link.a[:2], link.b[:2]
            self.peer |= {a: b, b: a}
            self.links |= {a: link, b: link}
        self.explained: set[Plug] = set()
        self.unheard: set[str] = set()
        self.in_maintenance = {node.name for node in cluster.nodes if node.state == "maintenance"}

    def _at(self, plug: Plug) -> str:
        return self.cluster.wiring.at(plug[0] or "an unnamed adapter", plug[1])

    def _cabled(self, near: Plug, heard: dict[Plug, Link]) -> Link | None:
        """Return the link to the neighbour at the other end of a port's cable, if that can be told.

        A port may also hear its bond's other member, a BMC that shares it, or a virtual machine.
        """
        if len(heard) == 1:
            return next(iter(heard.values()))
        cable = self.planned.get(near)
        planned = [far for far in heard if far != near and cable and self.planned.get(far) is cable]
        ours = [far for far, link in heard.items() if link.b.planned and far[0] != near[0]]
        chosen = planned or ours or list(heard)
        if len(chosen) > 1 and cable:
            self.unclear[near] = chosen
            return None
        others = " and ".join(self._at(far) for far in heard if far != chosen[0])
        self.notes.append(f"{self._at(near)} hears {others} as well as {self._at(chosen[0])}")
        return heard[chosen[0]]

    def covered(self) -> list[Cable]:
        reporters = {discovery.reporter for discovery in self.discoveries}
        subnets = {
            (switch.fabric, switch.plane)
            for discovery in self.discoveries
            for link in (discovery.links if discovery.infiniband else ())
            for end in (link.a, link.b)
            if (switch := self.switches.get(end.device))
        }

        def could_see(cable: Cable) -> bool:
            if self.cluster.networks[cable.fabric].lock.type == "infiniband":
                return (cable.fabric, cable.plane or 0) in subnets
            # BMCs and management ports seldom speak LLDP, so silence there says nothing.
            if cable.fabric == "oob" and self.switches[cable.b.device].level == 0:
                return cable.a[:2] in self.peer
            return cable.a.device in reporters or cable.b.device in reporters

        return list(filter(could_see, self.cluster.cables))

    def _fault(self, kind: Kind, where: Plug, instruction: str) -> CablingFault:
        place = self.cluster.places.get(where[0])
        return CablingFault(kind, self.cluster.name, place.rack.name if place else "", instruction)

    def judge(self, cable: Cable) -> Iterator[CablingFault]:
        a, b = cable.a[:2], cable.b[:2]
        if a in self.explained:
            return
        actual, intruder = self.peer.get(a), self.peer.get(b)
        if actual == b:
            self.explained |= {a, b}
            yield from self._quality(cable)
        elif aliased := self._unknown_alias(actual, b) or self._unknown_alias(intruder, a):
            self.explained |= {a, b, aliased}
            text = (
                f"check that {self._at(a)} is cabled to {self._at(b)}: "
                f"{aliased[0]} announces the port as '{aliased[1]}', "
                "which is no name or alias that the plan knows"
            )
            yield self._fault("unclear", aliased, text)
        elif actual:
            yield self._misplaced(cable, actual)
        elif intruder and intruder[0] == a[0] and self._is_spare(intruder):
            self.explained |= {intruder, b}
            yield self._fault("misplaced", intruder, self._move(intruder, a, b))
        elif near := next((end for end in (a, b) if end in self.unclear), None):
            heard, far = " and ".join(map(self._at, self.unclear[near])), b if near == a else a
            text = f"trace the cable in {self._at(near)}: it hears {heard}, but not {self._at(far)}"
            yield self._fault("unclear", near, text)
        elif cable.a.device not in self.in_maintenance:
            text = f"connect {self._at(a)} to {self._at(b)}, or reseat the cable if it is there"
            self.unheard.add(cable.a.device)
            yield self._fault("missing", a, text)

    def _unknown_alias(self, actual: Plug | None, planned: Plug) -> Plug | None:
        """Return `actual` if it may be the planned port of the planned switch, by another name."""
        if not (actual and actual[0] == planned[0] and (switch := self.switches.get(actual[0]))):
            return None
        network = self.cluster.networks[switch.fabric]
        aliases = port_aliases(network, switch.level, planned[1])
        names = (planned[1], network.hardware.system.management, *aliases)
        return (
            None if network.lock.type == "infiniband" or is_spelt_like(actual[1], names) else actual
        )

    def _is_spare(self, plug: Plug) -> bool:
        """Return whether no planned cable starts here, so no other instruction moves this one."""
        return plug not in self.planned or self.planned[plug].a[:2] != plug

    def _misplaced(self, cable: Cable, actual: Plug) -> CablingFault:
        a, b = cable.a[:2], cable.b[:2]
        self.explained |= {a, actual}
        leaf, planned = self.switches.get(actual[0]), self.switches[b[0]]
        off_rail = bool(
            leaf
            and leaf.level == 0
            and cable.rail is not None
            and (leaf.fabric, leaf.plane, leaf.rail)
            != (planned.fabric, planned.plane, planned.rail)
        )
        other = self.planned.get(actual)
        if other and other.b[:2] == actual and self.peer.get(other.a[:2]) == b:
            second = other.a[:2]
            self.explained |= {second, b}
            # Two cables of one device are most easily swapped at that device.
            one, two = (a, second) if second[0] == a[0] else (actual, b)
            text = f"swap the cables in {self._at(one)} and {self._at(two)}"
            if one == a:
                text += f" (other ends: {self._at(actual)} and {self._at(b)})"
            return self._fault("wrong-rail" if off_rail else "swapped", one, text)
        kind: Kind = "wrong-rail" if off_rail else "misplaced"
        return self._fault(kind, actual, self._move(actual, b, a))

    def _move(self, source: Plug, target: Plug, other: Plug) -> str:
        at = self._at
        return f"move the cable in {at(source)} to {at(target)} (other end: {at(other)})"

    def _quality(self, cable: Cable) -> Iterator[CablingFault]:
        a, b = cable.a[:2], cable.b[:2]
        link, leaf = self.links[a], self.cluster.networks[cable.fabric].leaf
        between = f"the cable between {self._at(a)} and {self._at(b)}"
        lanes = 4 // (leaf.link_split if cable.rail is None else leaf.host_split)
        if link.gbps is None or link.gbps >= cable.speed:
            return
        if link.lanes and link.lanes < lanes:
            text = f"reseat or replace {between}: it runs on {link.lanes} of {lanes} lanes"
            yield self._fault("narrow", a, text)
        if link.lane_gbps is None or link.lane_gbps * max(lanes, link.lanes or 0) < cable.speed:
            text = f"check or replace {between}: it runs at {link.gbps:g}G, not {cable.speed}G"
            yield self._fault("slow", a, text)

    def unexpected(self) -> Iterator[CablingFault]:
        networks = self.cluster.networks
        border = {cable.a[:2] for network in networks.values() for cable in network.border_links}

        def is_data_port(plug: Plug) -> bool:
            switch = self.switches.get(plug[0])
            system = networks[switch.fabric].hardware.system if switch else None
            return bool(system and plug[1] != system.management and plug not in border)

        for near, far in self.peer.items():
            as_planned = near in self.planned and self.planned[near] is self.planned.get(far)
            if is_data_port(near) and not as_planned and not {near, far} & self.explained:
                self.explained |= {near, far}
                ends = f"{self._at(near)} and {self._at(far)}"
                text = f"remove the cable between {ends}, or add it to the spec"
                yield self._fault("unexpected", near, text)
