"""A spec on disk, with the lock and the state folder beside it."""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from rackwright.core.errors import BadInputError, StepFailedError, suggest
from rackwright.core.files import exclusive
from rackwright.plan import ClusterPlan, Lock, Node, Plan, foreign_lock, make_plan
from rackwright.plan.lock.migration import migrated
from rackwright.plan.lock.model import SiteLock
from rackwright.plan.lock.upgrades import Upgrade
from rackwright.project.lockfile import read_lock, write_lock
from rackwright.spec import load_spec
from rackwright.spec.fleet import Fleet

if TYPE_CHECKING:
    from rackwright.project.tls.authority import Authority

SHOWN_MOVES = 20


class Project:
    def __init__(self, spec: Path) -> None:
        self.spec_path = spec / "fleet.yaml" if spec.is_dir() else spec
        self.folder = self.spec_path.absolute().parent
        self.lock_path = self.spec_path.with_name("fleet.lock")
        self.state_path = self.folder / ".rackwright"
        self.sites: dict[str, SiteLock] = {}
        """What a survey has found in adopted clusters. Plans use it, and `lock` records it."""

    def plan(self) -> Plan:
        """Read the spec and the lock, and return their plan. Nothing is written."""
        return make_plan(load_spec(self.spec_path), read_lock(self.lock_path), sites=self.sites)

    def locked_plan(self) -> Plan:
        """Return the plan if it is locked, since only locked allocations may reach a machine."""
        plan = self.plan()
        if not plan.is_locked:
            cause = "is behind the spec" if self.lock_path.exists() else "does not exist yet"
            fix = f"run: rackwright lock {shlex.quote(str(self.spec_path))}"
            raise BadInputError.of(self.lock_path, cause, fix)
        return plan

    def require_ssh_files(self, plan: Plan, clusters: Iterable[ClusterPlan]) -> None:
        """Refuse to go on if an SSH file that the spec names is missing: every connection would
        fail.
        """
        problems = [
            plan.spec.document.problem(
                ("clusters", cluster.name, "access", key),
                f"{self.resolve(path)} does not exist",
                "create it, or correct the path",
            )
            for cluster in clusters
            for key in ("ssh_key", "known_hosts")
            if (path := getattr(cluster.spec.access, key)) and not self.resolve(path).exists()
        ]
        if problems:
            raise BadInputError(problems)

    def reachable_plan(self, selection: "Selection") -> Plan:
        """Return the locked plan, for a command that will connect to the selected devices."""
        plan = self.locked_plan()
        selection.nodes(plan)
        self.require_ssh_files(plan, selection.clusters(plan))
        return plan

    def lock(
        self,
        *,
        allow_moves: bool = False,
        dry_run: bool = False,
        upgrade: Upgrade | None = None,
        rename_fleet: bool = False,
    ) -> Plan:
        """Plan the spec, write the lock if it has changed, and return the plan.

        A move is refused without `allow_moves`, and another fleet's lock without `rename_fleet`.
        """
        spec = load_spec(self.spec_path)
        with exclusive(self.folder):
            previous = read_lock(self.lock_path)
            if previous and rename_fleet and previous.fleet != spec.fleet.name:
                previous = previous.model_copy(update={"fleet": None})
            plan = make_plan(spec, previous, upgrade, self.sites)
            if previous is None and not allow_moves:
                self._require_nothing_built(plan)
            if not rename_fleet:
                self._require_ownership(plan)
            if plan.moves and not allow_moves:
                raise self.refusal(plan)
            if plan.lock != plan.previous and not dry_run:
                write_lock(self.lock_path, plan.lock)
        return plan

    def record_stated_versions(self, plan: Plan) -> bool:
        """Write the versions that the spec states into the lock, and return whether it changed.

        Call it before a locked plan is rolled out. Otherwise, taking a version out of the spec
        would send the nodes back to the one that was locked before it.
        """
        stated = (offer.stated for offers in plan.offered.values() for offer in offers.values())
        if plan.lock == plan.previous or not any(stated):
            return False
        with exclusive(self.folder):
            if migrated(read_lock(self.lock_path) or Lock(), plan.offered) != plan.previous:
                raise StepFailedError(f"{self.lock_path} has just changed. Run the command again.")
            self._require_ownership(plan)
            write_lock(self.lock_path, plan.lock)
        return True

    def _require_nothing_built(self, plan: Plan) -> None:
        """Refuse to make a new lock for a fleet that has been brought up.

        A new lock would not know where the fleet's nodes and data are.
        """
        if built := [name for name in plan.clusters if self.kubeconfig(name).exists()]:
            raise StepFailedError(
                f"{self.lock_path} is missing, but {', '.join(built)} has been brought up. A new "
                "lock could renumber its nodes and move its data to empty places, so none was "
                "written. Restore the lock from version control, or pass --allow-moves."
            )

    def _require_ownership(self, plan: Plan) -> None:
        """Refuse to write a lock of format 1, which names no fleet, if the spec of another fleet
        in this folder is closer to it. Of two that are as close, `fleet.yaml` owns it."""
        if plan.previous.fleet or not plan.previous.clusters:
            return

        def distance(candidate: Plan, path: Path) -> tuple[int, bool]:
            differences = sum(
                len(c.added) + len(c.removed) + len(c.moves) for c in candidate.changes
            )
            return differences, path.name != "fleet.yaml"

        for path in sorted([*self.folder.glob("*.yaml"), *self.folder.glob("*.yml")]):
            rival = None
            with suppress(BadInputError):  # not every YAML file is a spec
                if (spec := load_spec(path)).fleet.name != plan.spec.fleet.name:
                    rival = make_plan(spec, plan.previous)
            if rival and distance(rival, path) <= distance(plan, self.spec_path):
                cause = f"seems to belong to the fleet '{rival.spec.fleet.name}' of {path.name}"
                raise foreign_lock(plan.spec, cause)

    def refusal(self, plan: Plan) -> StepFailedError:
        """Return the error that lists a plan's moves and says how to accept them."""
        moves = plan.moves
        lines = [f"  {move.instruction}" for move in moves[:SHOWN_MOVES]]
        if len(moves) > SHOWN_MOVES:
            lines.append(f"  and {len(moves) - SHOWN_MOVES:,} more; 'rackwright plan' lists all")
        return StepFailedError(
            "\n".join(
                [
                    f"The spec moves {len(moves):,} locked allocation(s), so nothing was written:",
                    *lines,
                    f"To accept that: rackwright lock {shlex.quote(str(self.spec_path))} "
                    "--allow-moves",
                ]
            )
        )

    def state(self, *parts: str) -> Path:
        """Return a path in the state folder, which holds credentials, is private and is ignored by
        git.
        """
        if not self.state_path.is_dir():
            self.state_path.mkdir(mode=0o700, exist_ok=True)
            (self.state_path / ".gitignore").write_text("*\n")
        return self.state_path.joinpath(*parts)

    def authority(self, fleet: Fleet, *, dry_run: bool = False) -> "Authority":
        """Return the fleet's certificate authority, made on first use. A dry run writes nothing."""
        from rackwright.project.tls.store import AuthorityStore

        return AuthorityStore(self, fleet.name, fleet.authority).open(dry_run=dry_run)

    def kubeconfig(self, cluster: str) -> Path:
        """Return the path, in the state folder, of the kubeconfig of a cluster that we build."""
        return self.state_path / "clusters" / cluster / "kubeconfig"

    def kubeconfig_of(self, cluster: ClusterPlan) -> Path:
        """Return the path of a cluster's kubeconfig, which the spec names if it is adopted."""
        adopt = cluster.spec.adopt
        return self.resolve(adopt.kubeconfig) if adopt else self.kubeconfig(cluster.name)

    def resolve(self, path: str) -> Path:
        """Return a path that the spec gives, taken from the spec's folder."""
        return self.folder / Path(path).expanduser()


@dataclass(frozen=True)
class Selection:
    """Part of a fleet. `limit` is comma-separated device names, which may have wildcards."""

    cluster: str | None = None
    rack: str | None = None
    limit: str | None = None
    without: frozenset[str] = field(default=frozenset(), repr=False)
    """The nodes that `up` has had to leave behind."""

    def clusters(self, plan: Plan) -> list[ClusterPlan]:
        """Return the selected clusters, and refuse a name that the plan does not have."""
        if self.cluster and self.cluster not in plan.clusters:
            fix = suggest(self.cluster, plan.clusters)
            raise BadInputError.of("--cluster", f"there is no cluster '{self.cluster}'", fix)
        return [c for c in plan.clusters.values() if self.cluster in (None, c.name)]

    def takes(self, name: str, rack: str) -> bool:
        """Return whether the device with this name, in this rack, is selected."""
        patterns = [pattern.strip() for pattern in (self.limit or "*").split(",")]
        is_named = name not in self.without and any(fnmatchcase(name, p) for p in patterns)
        return self.rack in (None, rack) and is_named

    @property
    def is_whole(self) -> bool:
        """Whether it takes whole clusters."""
        return not (self.rack or self.limit)

    def nodes(self, plan: Plan) -> list[Node]:
        """Return the selected nodes.

        A rack or name that matches no device is refused, so that a typo does not pass as success.
        """
        clusters = self.clusters(plan)
        racks = [rack.name for cluster in clusters for rack in cluster.racks] if self.rack else []
        if self.rack and self.rack not in racks:
            fix = suggest(self.rack, racks)
            raise BadInputError.of("--rack", f"there is no rack '{self.rack}'", fix)
        unlisted = any(cluster.spec.adopt for cluster in clusters)  # its owner names the nodes
        for pattern in (
            self.limit.split(",") if self.limit and not (unlisted and self.cluster) else ()
        ):
            names = [name for cluster in clusters for name in cluster.places]
            if not any(fnmatchcase(name, pattern.strip()) for name in names):
                fix = suggest(pattern, names)
                raise BadInputError.of("--limit", f"nothing matches '{pattern}'", fix)
        return [n for cluster in clusters for n in cluster.nodes if self.takes(n.name, n.rack)]
