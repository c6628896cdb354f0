"""Runs one of a file system's scheduled jobs now: a backup, a snapshot, or a restore."""

from typing import Any

from rackwright.core.errors import BadInputError, suggest
from rackwright.core.progress import Progress
from rackwright.operations.storage.database import forget_lost_database
from rackwright.operations.storage.remote_tasks import AsJob, RemoteTask, follow, require_done
from rackwright.plan import Plan
from rackwright.plan.storage.file_systems import FileSystem, file_system
from rackwright.plan.storage.stores import juicefs_stores
from rackwright.project import Project, Selection
from rackwright.render.workloads.pods import variables
from rackwright.runners.cluster_api import connect
from rackwright.spec.storage import CENTRAL


def find_file_system(plan: Plan, storage: str, cluster: str | None, task: str) -> FileSystem:
    """Return the one JuiceFS store of this name, or refuse if it cannot run the task."""
    central = plan.spec.fleet.central
    known = [(plan.home_of(CENTRAL), CENTRAL)] if central and central.store.objects else []
    known += [
        (chosen, name)
        for chosen in Selection(cluster).clusters(plan)
        for name in juicefs_stores(chosen)
        if name != CENTRAL
    ]
    matches = [file_system(home, name) for home, name in known if name == storage]
    if len(matches) != 1:
        fix = "pass --cluster" if matches else suggest(storage, [name for _, name in known])
        raise BadInputError.of(
            "--storage", f"{len(matches)} JuiceFS stores are called '{storage}'", fix
        )
    settings = matches[0].settings
    if settings.is_enterprise:
        raise BadInputError.of(storage, "its vendor's service protects it", "use the console")
    if matches[0].database == "migrating":
        raise BadInputError.of(storage, "its migration is not finished", "run 'storage migrate'")
    optional = {
        "snapshot": ("snapshots", settings.snapshots),
        "offsite": ("offsite", settings.offsite),
    }
    if task in optional and not optional[task][1]:
        key = optional[task][0]
        raise BadInputError.of(storage, f"it has no '{key}'", "add that to the spec, and run 'up'")
    return matches[0]


def run_now(
    project: Project, plan: Plan, store: FileSystem, task: str, progress: Progress, **env: str
) -> str:
    """Run one of a store's jobs, and return the backup or snapshot that it saved or restored."""
    api = connect(project, plan.clusters[store.home], store.namespace)
    name = f"{store.storage}-{task}"
    if task == "restore" and store.database == "postgres":
        forget_lost_database(api, progress)

    def spec(remote_task: RemoteTask) -> dict[str, Any]:
        template = api.request("GET", api.path("CronJob", name))["spec"]["jobTemplate"]
        job: dict[str, Any] = template["spec"]
        for step in job["template"]["spec"].get("initContainers", ()):
            step["env"] += variables(env)
        return job

    remote_task = RemoteTask(f"{name}-now", "", tuple(env.values()))
    reports = follow(AsJob(api, spec), remote_task, lambda _: f"waiting for the {task}", progress)
    require_done(f"The {task} of {store.storage}", reports)
    return next(iter(reports.values())).last.split()[-1]
