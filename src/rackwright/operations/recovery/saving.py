"""When the state folder is copied off the operator's machine."""

from collections.abc import Sequence

from rackwright.core.errors import StepFailedError
from rackwright.core.events import Warned
from rackwright.core.progress import Progress, counted
from rackwright.operations.recovery import etcd
from rackwright.operations.recovery.copies import Copies
from rackwright.plan import ClusterPlan, Plan
from rackwright.project import Project
from rackwright.project.tls.store import KEYS_FOLDER


def save_with_backups(
    project: Project, plan: Plan, clusters: Sequence[ClusterPlan], progress: Progress
) -> int:
    """Copy the folder with a fresh backup of each control plane, and return to how many places."""
    copies, failures = Copies(project, plan), []
    for cluster in clusters:
        if cluster.serving_controls and project.kubeconfig(cluster.name).exists():
            try:
                if etcd.keep_fresh(project, cluster):
                    progress(f"{cluster.name}: etcd and its keys are backed up")
            except StepFailedError as error:
                failures.append(str(error))
    places = copies.save()
    for line in copies.failures():
        progress(Warned(f"no copy on {line}"))
    if failures:
        raise StepFailedError("\n".join(failures))
    return len(places)


def describe_copies(places: int) -> str:
    """Return the line that tells the operator how many holders have the new copy."""
    return f"the state is copied to {counted(places, 'place')}"


def save_after_failure(project: Project, plan: Plan, progress: Progress) -> None:
    """Copy the folder. A failure to copy only warns, so that it does not hide the first one."""
    try:
        places = Copies(project, plan).save()
        progress(f"the state so far is copied to {counted(len(places), 'place')}")
    except StepFailedError as error:
        progress(Warned(str(error)))


def secret_files(project: Project, plan: Plan, clusters: Sequence[ClusterPlan]) -> set[bytes]:
    """Return the content of each authority's key and kubeconfig, if the fleet keeps copies."""
    if not plan.spec.fleet.recovery:
        return set()
    paths = [*project.state_path.glob(f"{KEYS_FOLDER}/*.pem")]
    paths += [project.kubeconfig(cluster.name) for cluster in clusters]
    return {path.read_bytes() for path in paths if path.exists()}
