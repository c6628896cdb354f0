"""`rackwright kubernetes`: operations on a cluster that Rackwright has built."""

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say
from rackwright.cli.recovery import IdentityFile, read_identity
from rackwright.core.errors import BadInputError, StepFailedError

if TYPE_CHECKING:
    from rackwright.operations.bringup.kubernetes import Operations

kubernetes = typer.Typer(
    help="Back up or restore etcd, renew certificates, remove a node.", no_args_is_help=True
)


def _operations(spec: Path, cluster: str | None, dry_run: bool) -> "Operations":
    from rackwright.operations.bringup.kubernetes import Operations
    from rackwright.project import Project, Selection

    project, selection = Project(spec), Selection(cluster)
    plan = project.reachable_plan(selection)
    built = [chosen for chosen in selection.clusters(plan) if chosen.control_nodes]
    if len(built) != 1:
        fix = f"choose one of: {', '.join(c.name for c in built)}" if built else ""
        raise BadInputError.of(
            "--cluster", f"{len(built)} clusters have a control plane of ours", fix
        )
    return Operations(project, plan, built[0], note, dry_run)


@kubernetes.command()
def backup(
    spec: arg.Spec,
    cluster: arg.Cluster = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, in the state folder.")
    ] = None,
    dry_run: arg.DryRun = False,
) -> None:
    """Save etcd's data and the cluster's keys, encrypted to the recovery keys."""
    chosen = _operations(spec, cluster, dry_run)
    name = time.strftime("etcd-%Y%m%dT%H%M%SZ.tar.gz.age", time.gmtime())
    path = out or chosen.project.state("clusters", chosen.cluster.name, name)
    chosen.backup(path)
    say(f"{'Would write' if dry_run else 'Wrote'} {path}")


@kubernetes.command()
def restore(
    spec: arg.Spec,
    archive: Annotated[Path, typer.Argument(metavar="FILE", help="A backup.")],
    cluster: arg.Cluster = None,
    identity: IdentityFile = None,
    discard_changes: Annotated[
        bool, typer.Option("--discard-changes", help="Accept losing what came after the backup.")
    ] = False,
    dry_run: arg.DryRun = False,
) -> None:
    """Rebuild the control plane from a backup. The API is down meanwhile; pods keep running."""
    chosen = _operations(spec, cluster, dry_run)
    if not (discard_changes or dry_run):
        raise StepFailedError(
            f"This takes {chosen.cluster.name} back to the time of the backup. "
            "To accept that, pass --discard-changes."
        )
    chosen.restore(archive, lambda: read_identity(identity))
    say(f"{chosen.cluster.name} {'would be' if dry_run else 'is'} restored from {archive}.")


@kubernetes.command()
def renew(spec: arg.Spec, cluster: arg.Cluster = None, dry_run: arg.DryRun = False) -> None:
    """Renew the control plane's certificates now, a node at a time."""
    _operations(spec, cluster, dry_run).renew()
    say(f"The certificates {'would be' if dry_run else 'are'} renewed.")


@kubernetes.command()
def remove(
    spec: arg.Spec,
    node: str,
    cluster: arg.Cluster = None,
    drain: arg.Drain = False,
    dry_run: arg.DryRun = False,
) -> None:
    """Drain a node, take it out of the cluster and reset it. Its disks are left alone."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", node):
        raise BadInputError.of("NODE", f"{node!r} is not a node's name")
    if not _operations(spec, cluster, dry_run).remove(node, drain=drain):
        raise StepFailedError(f"The cluster has no node {node}.")
    say(
        f"{node} {'would be' if dry_run else 'is'} removed. "
        "Unless it is retired, bring-up adds it again."
    )
