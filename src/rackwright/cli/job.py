"""`rackwright job`: a researcher's workloads."""

import os
import sys
from contextlib import suppress
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError, suggest

if TYPE_CHECKING:
    from rackwright.operations.jobs.dev_access import DevAccess
    from rackwright.operations.jobs.namespace import Namespace
    from rackwright.plan import ClusterPlan

job = typer.Typer(help="Training, data, inference and dev machines.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE", help="The job's file.")]
JobName = Annotated[str, typer.Argument(metavar="NAME")]
Tenant = Annotated[
    str | None,
    typer.Option("--tenant", "-n", metavar="NAME", help="By default, the kubeconfig's namespace."),
]
Spec = Annotated[
    Path | None,
    typer.Option("--spec", metavar="SPEC", help="Find the cluster in a fleet, not the kubeconfig."),
]
Cluster = Annotated[
    str | None, typer.Option(metavar="NAME", help="A cluster of --spec, or else a context.")
]


def _planned(spec: Path, cluster: str | None, tenant: str | None) -> tuple["ClusterPlan", str]:
    from rackwright.project import Project, Selection

    clusters = [
        chosen for chosen in Selection(cluster).clusters(Project(spec).plan()) if chosen.has_api
    ]
    if len(clusters) != 1:
        fix = f"choose one of: {', '.join(c.name for c in clusters)}" if clusters else ""
        raise BadInputError.of("--cluster", f"{len(clusters)} clusters have Kubernetes", fix)
    tenants = list(clusters[0].spec.tenants)
    if tenant is None and len(tenants) == 1:
        tenant = tenants[0]
    if tenant is None or tenant not in tenants:
        cause = f"there is no tenant '{tenant}'" if tenant else "is missing"
        raise BadInputError.of("--tenant", cause, suggest(tenant or "", tenants))
    return clusters[0], tenant


def _namespace(spec: Path | None, cluster: str | None, tenant: str | None) -> "Namespace":
    from rackwright.operations.jobs.namespace import Namespace
    from rackwright.project import Project

    if spec is None:
        return Namespace(None, cluster, tenant)
    planned, tenant = _planned(spec, cluster, tenant)
    if not (path := Project(spec).kubeconfig_of(planned)).exists():
        raise BadInputError.of(path, "does not exist", "bring the cluster up first")
    return Namespace(path, planned.spec.adopt.context if planned.spec.adopt else None, tenant)


def _dev(name: str, spec: Path | None, cluster: str | None, tenant: str | None) -> "DevAccess":
    from rackwright.operations.jobs.dev_access import DevAccess

    return DevAccess(_namespace(spec, cluster, tenant), name, note)


@job.command("print")
def print_objects(
    file: File,
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
    json: arg.Json = False,
) -> None:
    """Print the job's Kubernetes objects. With --spec, no cluster is asked."""
    from rackwright.plan.platform.profile import profiles
    from rackwright.render.workloads.job_file import load_job
    from rackwright.render.workloads.printing import as_yaml

    loaded = load_job(file)
    if spec:
        planned, tenant = _planned(spec, cluster, tenant)
        objects = loaded.manifests(profiles(planned)[tenant])
    else:
        objects = loaded.manifests(_namespace(None, cluster, tenant).profile)
    if json:
        say_json({"apiVersion": "v1", "kind": "List", "items": objects})
    else:
        say(as_yaml(objects).rstrip())


@job.command()
def submit(
    file: File,
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
    dry_run: arg.DryRun = False,
) -> None:
    """Put a job in the tenant's queue."""
    from rackwright.render.workloads.job_file import load_job

    loaded, namespace = load_job(file), _namespace(spec, cluster, tenant)
    namespace.submit(loaded, dry_run=dry_run)
    profile = namespace.profile
    say(f"{loaded.name} {'would be' if dry_run else 'is'} submitted to {profile.cluster}.")
    if loaded.kind == "inference" and profile.gateway:
        say(f"Its address is {profile.gateway}/{loaded.name}/")


@job.command()
def status(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
    json: arg.Json = False,
) -> None:
    """Show each job's state, and what a waiting one waits for."""
    statuses = _namespace(spec, cluster, tenant).statuses(name)
    if json:
        say_json({"jobs": list(map(asdict, statuses))})
    else:
        heading = ("NAME", "KIND", "STATE", "PODS", "RESTARTS", "")
        say(
            table([heading, *map(astuple, statuses)], indent="")
            if statuses
            else "There are no jobs."
        )


@job.command()
def logs(
    name: JobName,
    rank: Annotated[
        int | None, typer.Option(min=0, help="A rank or shard; by default the first.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f")] = False,
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
) -> None:
    """Print a job's output."""
    for chunk in _namespace(spec, cluster, tenant).logs(name, rank, follow=follow):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


@job.command()
def delete(
    name: JobName,
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
    dry_run: arg.DryRun = False,
) -> None:
    """Stop a job and remove it. What it wrote to volumes stays."""
    _namespace(spec, cluster, tenant).delete(name, dry_run=dry_run)
    say(f"{name} {'would be' if dry_run else 'is'} deleted.")


@job.command()
def ssh(
    name: JobName,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]")] = None,
    identity: Annotated[Path | None, typer.Option("--identity", "-i", metavar="FILE")] = None,
    config: Annotated[
        bool, typer.Option("--config", help="Print an entry for ~/.ssh/config.")
    ] = False,
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
) -> None:
    """Log in to a dev machine."""
    options = _dev(name, spec, cluster, tenant).ssh_options()
    options |= {"IdentityFile": f'"{identity.absolute()}"'} if identity else {}
    if config:
        say("\n  ".join([f"Host {name}", *(f"{key} {value}" for key, value in options.items())]))
    else:
        settings = [f"-o{key}={value}" for key, value in options.items()]
        os.execvp("ssh", ["ssh", *settings, "--", name, *(command or ())])


@job.command()
def web(
    name: JobName,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On this machine.")] = 7681,
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
) -> None:
    """Serve a dev machine's web shell on this machine, until interrupted."""
    with _dev(name, spec, cluster, tenant).web_shell(port) as shell, suppress(KeyboardInterrupt):
        say(f"Open this link, which works once: {shell.link}")
        shell.serve_forever()


@job.command()
def save(
    name: JobName,
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="A name and tag, such as env:v2.")],
    tenant: Tenant = None,
    spec: Spec = None,
    cluster: Cluster = None,
    dry_run: arg.DryRun = False,
) -> None:
    """Save a dev machine's root as an image, and print the image's name."""
    say(_dev(name, spec, cluster, tenant).save(image, dry_run=dry_run))
