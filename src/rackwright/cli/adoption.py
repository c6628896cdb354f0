"""`adopt`: what an adopted cluster's owner runs."""

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import say, say_json
from rackwright.core.errors import BadInputError


def adopt(
    spec: arg.Spec, cluster: arg.Cluster = None, dry_run: arg.DryRun = False, json: arg.Json = False
) -> None:
    """Read each adopted cluster, and lock what its site runs. Nothing in the cluster changes."""
    from rackwright.operations.adoption.review import review_sites
    from rackwright.project import Project, Selection

    project = Project(spec)
    names = [own.name for own in Selection(cluster).clusters(project.plan()) if own.spec.adopt]
    if not names:
        raise BadInputError.of(spec, "no chosen cluster has 'adopt'", "add its kubeconfig there")
    reviews = review_sites(project, names)
    project.lock(dry_run=dry_run)
    if json:
        found = {
            one.cluster: one.site.model_dump() | {"errors": one.errors, "warnings": one.warnings}
            for one in reviews
        }
        say_json({"clusters": found})
    for one in () if json else reviews:
        say(f"{one.cluster}: {one.site.distribution}")
        for name, namespace in sorted(one.site.components.items()):
            say(f"  the site runs {name}" + (f", in {namespace}" if namespace else ""))
        for name in (name for name in one.site.crds if name not in one.site.components):
            say(f"  the site has the CRDs of {name}")
        for severity, lines in (("error", one.errors), ("warning", one.warnings)):
            for line in lines:
                say(f"  {severity}: {line}")
    if any(one.errors for one in reviews):
        raise typer.Exit(1)
