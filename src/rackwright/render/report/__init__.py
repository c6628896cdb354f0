"""The report: one HTML file that needs nothing else."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from rackwright.core import assets
from rackwright.design_rules import Review
from rackwright.document.units import kilowatts
from rackwright.plan import ClusterPlan, Plan
from rackwright.plan.racks import materials
from rackwright.plan.racks.phases import phases
from rackwright.plan.racks.power import supply
from rackwright.render.inputs import File
from rackwright.render.jinja import fill
from rackwright.render.report import diagram, floor, tables
from rackwright.render.summary import network_choices


def files(plan: Plan, clusters: Sequence[ClusterPlan], review: Review) -> Iterator[File]:
    """Yield report.html, with these clusters' designs and the findings of the design rules."""
    supplies = {cluster.name: supply(cluster) for cluster in clusters}
    bill = materials.combined(map(materials.materials, clusters))
    ordered = sorted(review.findings, key=lambda finding: (finding.severity, finding.rule))
    page = fill(
        "report/page.html.j2",
        fleet=plan.spec.fleet,
        clusters=clusters,
        built=[cluster for cluster in clusters if cluster.racks],
        supplies=supplies,
        bill=bill,
        phases=phases(plan),
        findings=[list(group) for _, group in groupby(ordered, lambda finding: finding.rule)],
        review=review,
        tables={"addresses": tables.addresses(clusters), "cables": tables.cables(clusters)},
        racks={cluster.name: floor.rack_data(cluster) for cluster in clusters},
        floor_plan=floor.floor_plan,
        diagram=diagram.draw,
        choices=network_choices,
        materials=materials,
        kw=kilowatts,
        n="{:,.0f}".format,
        style=_asset("style.css"),
        script=_asset("script.js"),
    )
    yield "report.html", page


def _asset(name: str) -> Markup:
    return Markup(assets.locate("templates", "report", name).read_text(encoding="utf-8"))
