"""When the state folder is copied off the operator's machine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress, counted
from rackwright.operations.recovery import etcd
from rackwright.operations.recovery.copies import Copies
from rackwright.plan import ClusterPlan, Plan
from rackwright.project import Project
from rackwright.project.tls.store import KEYS_FOLDER


def save_with_backups(
    project: Project, plan: Plan, clusters: Sequence[ClusterPlan], progress: Progress
) -> str:
    """Copy the folder, with a fresh backup of these clusters' control planes. Return a summary."""
    copies, failures = Copies(project, plan, progress), []
    for cluster in clusters:
        if cluster.serving_controls and project.kubeconfig(cluster.name).exists():
            try:
                if etcd.keep_fresh(project, cluster):
                    progress(f"{cluster.name}: etcd and its keys are backed up")
            except StepFailedError as error:
                failures.append(str(error))
    places = copies.save()
    for line in copies.failures():
        progress(f"warning: no copy on {line}")
    if failures:
        raise StepFailedError("\n".join(failures))
    return f"the state is copied to {counted(len(places), 'place')}"


def save_after_failure(project: Project, plan: Plan, progress: Progress) -> None:
    """A failure to copy does not hide the failure that came first."""
    try:
        places = Copies(project, plan, progress).save()
        progress(f"the state so far is copied to {counted(len(places), 'place')}")
    except StepFailedError as error:
        progress(f"warning: {error}")


@contextmanager
def saving_new_keys(
    project: Project, plan: Plan, clusters: Sequence[ClusterPlan], progress: Progress
) -> Iterator[None]:
    """Copy the folder afterwards, if it has gained an authority's key or a kubeconfig."""

    def keys() -> set[bytes]:
        paths = [*project.state_path.glob(f"{KEYS_FOLDER}/*.pem")]
        paths += [project.kubeconfig(cluster.name) for cluster in clusters]
        return {path.read_bytes() for path in paths if path.exists() and plan.spec.fleet.recovery}

    before = keys()
    try:
        yield
    except StepFailedError:
        if keys() - before:
            save_after_failure(project, plan, progress)
        raise
    if keys() - before:
        progress(save_with_backups(project, plan, clusters, progress))
