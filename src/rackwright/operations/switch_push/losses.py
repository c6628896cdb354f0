"""Which BGP sessions and links a change has cost a switch, other than those that it removed."""

from typing import NamedTuple

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell, System
from rackwright.render.nos.status import Link, Session


class Health(NamedTuple):
    sessions: tuple[Session, ...] = ()
    links: tuple[Link, ...] = ()


def read_health(system: System, shell: Shell) -> Health:
    """Ask a switch for its BGP sessions and its links."""
    return Health(tuple(system.sessions(shell)), tuple(system.links(shell)))


class Wanted(NamedTuple):
    """What has to survive even if the switch no longer lists it, as when a daemon has died."""

    peers: frozenset[str] = frozenset()
    ports: frozenset[str] = frozenset()

    @classmethod
    def planned(cls, switch: SwitchState) -> "Wanted":
        """Return the BGP peers and the ports that the plan gives a switch."""
        peers = {i.far_ip or i.name for i in switch.with_role("fabric", "border")}
        peers |= {switch.pair.peer_address} if switch.pair else set()
        return cls(frozenset(peers), frozenset(i.name for i in switch.interfaces))

    @classmethod
    def all_of(cls, health: Health) -> "Wanted":
        """Return every BGP peer and port that a switch has listed."""
        peers = frozenset(session.peer for session in health.sessions)
        return cls(peers, frozenset(link.name for link in health.links))


def losses(before: Health, now: Health, wanted: Wanted) -> list[str]:
    """Return a line for each link or BGP session that worked before and should still work."""
    return _lost_links(before, now, wanted) + _lost_sessions(before, now, wanted)


def _lost_links(before: Health, now: Health, wanted: Wanted) -> list[str]:
    needed = wanted.ports | {link.name for link in now.links if link.enabled}
    down = needed - {link.name for link in now.links if link.up}
    return [f"{link.name} is down" for link in before.links if link.up and link.name in down]


def _lost_sessions(before: Health, now: Health, wanted: Wanted) -> list[str]:
    listed = {(session.vrf, session.peer): session for session in now.sessions}
    lost, removed = [], []
    for old in (session for session in before.sessions if session.established):
        new = listed.get((old.vrf, old.peer))
        if not new and not (old.vrf == "default" and old.peer in wanted.peers):
            removed.append(old)
        elif not (new and new.established):
            lost.append(f"BGP with {_named(old)} is down")
        elif old.received and new.received == 0:
            lost.append(f"BGP with {_named(old)} receives no routes")
    # Sessions that are replaced, say by unnumbered ones, were not meant to be given up.
    known = {(session.vrf, session.peer) for session in before.sessions}
    added = [session for key, session in listed.items() if key not in known]
    if sum(session.established for session in added) < min(len(added), len(removed)):
        lost += [f"BGP with {_named(s)} has not come up" for s in added if not s.established]
    return lost


def _named(session: Session) -> str:
    return session.peer if session.vrf == "default" else f"{session.peer} in VRF {session.vrf}"
