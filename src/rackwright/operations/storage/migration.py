"""Takes a central store from the Redis of Rackwright 0.1 to PostgreSQL.

The lock says how far it has come, and the two databases say whether the copy is made, so every step
can be run again. Clients are given the new database while it is still empty. They mount it at the
moment when the checked copy takes its place.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.files import exclusive
from rackwright.core.progress import Progress
from rackwright.design_rules import require_sound
from rackwright.operations.bringup.rollout import Permissions, Scope, bring_up
from rackwright.operations.recovery.copies import Copies
from rackwright.operations.storage.executors import Site
from rackwright.operations.storage.protection import run_now
from rackwright.operations.storage.writers import Writers
from rackwright.plan import Plan, make_plan
from rackwright.plan.lock.model import DataPlace
from rackwright.plan.platform.components import CENTRAL_NAMESPACE
from rackwright.plan.platform.data_places import describe, place_of
from rackwright.plan.storage.file_systems import METADATA_HOST, POSTGRES_PORT, file_system
from rackwright.plan.storage.metadata import POSTGRES, REDIS, Stage, runs_database, stage
from rackwright.plan.storage.volumes import users_of
from rackwright.project import Project, Selection
from rackwright.project.lockfile import write_lock
from rackwright.runners.cluster_api import connect
from rackwright.runners.pulumi import update_stack
from rackwright.spec import load_spec
from rackwright.spec.storage import CENTRAL

_AGAIN = "Run the command again to go on, or with --abort to return to Redis."
_WHOLE = "rackwright lock SPEC && rackwright up SPEC"


def at_stage(project: Project, plan: Plan, wanted: Stage) -> Plan:
    """Return the plan whose lock has the places of that stage."""
    host = plan.home_of(CENTRAL)
    unplaced = DataPlace(medium="local", used=False)
    places = {POSTGRES: unplaced} | (host.lock.data or {})
    places.pop({"redis": POSTGRES, "postgres": REDIS}.get(wanted, ""), None)
    clusters = plan.lock.clusters | {host.name: host.lock.model_copy(update={"data": places})}
    return make_plan(
        load_spec(project.spec_path), plan.lock.model_copy(update={"clusters": clusters})
    )


class Migration:
    def __init__(self, project: Project, progress: Progress, *, mitogen: bool = False) -> None:
        self._project, self._progress, self._mitogen = project, progress, mitogen
        self._plan = project.reachable_plan(Selection())
        if not (self._plan.spec.fleet.central and runs_database(self._plan.home_of(CENTRAL))):
            cause = "the central store has no database that Rackwright runs"
            raise BadInputError.of(project.spec_path, cause, "so there is nothing to migrate")

    @property
    def stage(self) -> Stage:
        return stage(self._plan.home_of(CENTRAL))

    @property
    def old_copy(self) -> str:
        """Where Redis's files are, in words for the operator."""
        return describe(REDIS, place_of(self._plan.home_of(CENTRAL), REDIS))

    def _writers(self) -> list[Writers]:
        users = users_of(self._plan.home_of(CENTRAL), CENTRAL)
        return [Writers(Site(self._project, cluster, self._progress)) for cluster in users]

    def survey(self) -> tuple[str, list[str]]:
        """Return where the new database will be, and what has to stop. Changes nothing."""
        if self._plan.previous.version == 1:
            raise StepFailedError(f"This Rackwright has to take the fleet over first: {_WHOLE}")
        planned = at_stage(self._project, self._plan, "migrating")
        require_sound(self._project, planned, None)
        place = describe(POSTGRES, place_of(planned.home_of(CENTRAL), POSTGRES))
        return place, [user for writers in self._writers() for user in writers.in_use()]

    def run(self, *, drain: bool) -> int | None:
        """Migrate the store, and return how many entries were copied and compared.

        The result is None if an earlier run has made the copy.
        """
        with self._exclusively():
            _, users = self.survey()
            if users and not drain and self.stage == "redis":
                raise _in_use(users)
            with _resumable():
                self._enter("migrating")
                self._update([CENTRAL])
                copied = None
                if self._is_pending():
                    if users and not drain:
                        raise _in_use(users)
                    self._require_database_reachable()
                    self._switch_clients()
                    copied = int(self._job("migration"))
            self._resume_clients()
            self._enter("postgres")
            self._update([CENTRAL])
        return copied

    def abort(self) -> None:
        """Return an unfinished migration to Redis, and let the clients mount the store again."""
        with self._exclusively():
            if self.stage != "migrating":
                raise StepFailedError("No migration is under way.")
            host = self._plan.home_of(CENTRAL)
            api = connect(self._project, host, CENTRAL_NAMESPACE)
            jobs = [f"{CENTRAL}-{task}-now" for task in ("migration", "state")]
            api.delete([api.path("Job", job) for job in jobs], foreground=True)
            if api.find(api.path("CronJob", f"{CENTRAL}-undoing")):
                self._job("undoing")
            self._enter("redis")
            self._update([CENTRAL, *self._client_stacks()])
            self._configure_nodes()  # which also mounts again what was unmounted
            self._resume_clients()

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        busy = f"'rackwright up' or another migration is running for {self._project.spec_path}."
        with exclusive(self._project.state("up.lock"), busy=busy):
            yield

    def _enter(self, wanted: Stage) -> None:
        with exclusive(self._project.folder):
            plan = at_stage(self._project, self._project.locked_plan(), wanted)
            write_lock(self._project.lock_path, plan.lock)
        self._plan = self._project.locked_plan()

    def _update(self, stacks: list[str]) -> None:
        """Update these stacks.

        As under `up`, the state folder has to be the newest, and is then copied off this machine.
        """
        copies = Copies(self._project, self._plan)
        if recovery := self._plan.spec.fleet.recovery:
            copies.require_current(copies.by_holder())
        for name in stacks:
            self._progress(f"updating the stack {name}")
            update_stack(self._project, name, self._progress)
        if recovery:
            copies.save()

    def _client_stacks(self) -> list[str]:
        return [writers.cluster.name for writers in self._writers() if writers.cluster.has_api]

    def _job(self, task: str) -> str:
        store = file_system(self._plan.home_of(CENTRAL), CENTRAL)
        return run_now(self._project, self._plan, store, task, self._progress)

    def _is_pending(self) -> bool:
        """Return whether the metadata is still to be copied.

        A copy that an interrupted command left running is awaited first, and not judged halfway.
        """
        host = self._plan.home_of(CENTRAL)
        api = connect(self._project, host, CENTRAL_NAMESPACE)
        job = api.find(path := api.path("Job", f"{CENTRAL}-migration-now"))
        if job and job["status"].get("active"):
            self._job("migration")
        elif job:
            api.delete([path], foreground=True)
        return self._job("state") == "pending"

    def _require_database_reachable(self) -> None:
        """Stop unless a node of each cluster reaches PostgreSQL.

        A firewall that admits only Redis would otherwise be noticed with every job stopped.
        """
        for writers in self._writers():
            store = file_system(writers.cluster, CENTRAL)
            first = {end.host: end.address for line in store.lines[:1] for end in line}
            address = first.get(METADATA_HOST) or urlsplit(store.metadata).hostname
            probe = f"timeout 5 bash -c ': </dev/tcp/{address}/{POSTGRES_PORT}' && echo yes; true"
            for node in writers.nodes[:1]:
                if not writers.on_nodes(probe, [node])[0]:
                    raise StepFailedError(
                        f"{node.name} cannot reach PostgreSQL at {address}:{POSTGRES_PORT}."
                    )

    def _switch_clients(self) -> None:
        self._update(self._client_stacks())
        for writers in self._writers():
            self._progress(f"stopping the store's clients in {writers.cluster.name}")
            writers.stop()
        self._configure_nodes()

    def _configure_nodes(self) -> None:
        nodes = [node for writers in self._writers() for node in writers.nodes]
        scope = Scope(("storage_clients",), full=True, mitogen=self._mitogen)
        result = bring_up(self._project, self._plan, nodes, self._progress, Permissions(), scope)
        if result.failed:
            raise result.failure()

    def _resume_clients(self) -> None:
        for writers in self._writers():
            self._progress(f"waiting for the nodes of {writers.cluster.name} to mount the store")
            writers.resume()


def _in_use(users: list[str]) -> StepFailedError:
    shown = ", ".join(users[:10]) + (f" and {len(users) - 10} more" if users[10:] else "")
    return StepFailedError(f"The store is in use by {shown}. Pass --drain to stop them.")


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except StepFailedError as error:
        raise StepFailedError(f"{error}\n{_AGAIN}") from None
