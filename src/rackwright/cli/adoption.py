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
    names = [
        chosen.name for chosen in Selection(cluster).clusters(project.plan()) if chosen.spec.adopt
    ]
    if not names:
        raise BadInputError.of(spec, "no chosen cluster has 'adopt'", "add its kubeconfig there")
    reviews = review_sites(project, names)
    project.lock(dry_run=dry_run)
    if json:
        sites = {
            review.cluster: review.site.model_dump()
            | {"errors": review.errors, "warnings": review.warnings}
            for review in reviews
        }
        say_json({"clusters": sites})
    for review in () if json else reviews:
        say(f"{review.cluster}: {review.site.distribution}")
        for name, namespace in sorted(review.site.components.items()):
            say(f"  the site runs {name}" + (f", in {namespace}" if namespace else ""))
        for name in (name for name in review.site.crds if name not in review.site.components):
            say(f"  the site has the CRDs of {name}")
        for severity, lines in (("error", review.errors), ("warning", review.warnings)):
            for line in lines:
                say(f"  {severity}: {line}")
    if any(review.errors for review in reviews):
        raise typer.Exit(1)
