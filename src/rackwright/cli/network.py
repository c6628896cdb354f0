"""Commands for cables."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError
from rackwright.core.progress import counted

if TYPE_CHECKING:
    from rackwright.agent.parsers.discovered import Discovery
    from rackwright.plan import ClusterPlan
    from rackwright.plan.cabling.compare import Comparison


def cabling(
    spec: Annotated[
        Path | None, typer.Argument(metavar="[SPEC]", help="Without it, summarise the discovery.")
    ] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Output of ibnetdiscover, iblinkinfo or lldpctl, or a folder of such files.",
        ),
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Ask the devices, over SSH.")] = False,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who printed the LLDP file, if not its name."),
    ] = None,
    cluster: arg.Cluster = None,
    json: arg.Json = False,
) -> None:
    """Compare discovered links with the plan, and say which cables to move."""
    from rackwright.operations.cabling import gather
    from rackwright.plan.cabling.compare import compare
    from rackwright.plan.cabling.files import read_files
    from rackwright.project import Project, Selection

    if bool(sources) == live or (live and not spec):
        raise BadInputError.of(
            "cabling", "needs one source of links", "give --from, or SPEC --live"
        )
    discoveries = read_files(sources, device, allow_parts=not spec) if sources else []
    if spec is None:
        from rackwright.agent.parsers.discovered import summarise

        summary = summarise(discoveries)
        say_json(summary) if json else say(_summary_text(summary))
        return
    project = Project(spec)
    plan = project.reachable_plan(Selection(cluster)) if live else project.plan()
    clusters = Selection(cluster).clusters(plan)
    discoveries = [_identified(clusters, discovery, device) for discovery in discoveries]
    results = [compare(c, gather(project, c) if live else discoveries) for c in clusters]
    checked = sum(result.checked for result in results)
    if not checked:
        message = "no planned cable could be matched with it"
        raise BadInputError.of(
            sources[0] if sources else spec, message, "check that it is this fleet's"
        )
    _show_comparisons(results, checked, json=json)


def _identified(
    clusters: list["ClusterPlan"], discovery: "Discovery", device: str | None
) -> "Discovery":
    """Return the discovery with the plan's name for the device that printed it."""
    from rackwright.plan.cabling.identify import name_reporter

    named = name_reporter(clusters, discovery)
    if named is None or (device and named is not discovery):
        message = f"'{discovery.reporter}' is not a device of the plan"
        fix = "name the file after the device that printed it, or pass --device"
        raise BadInputError.of(discovery.source, message, fix)
    for line in named.notes:
        note(line)
    return named


def _show_comparisons(results: list["Comparison"], checked: int, *, json: bool) -> None:
    for line in (line for result in results for line in result.notes):
        note(line)
    faults = [fault for result in results for fault in result.faults]
    if json:
        say_json({"checked": checked, "faults": list(map(asdict, faults))})
    else:
        if faults:
            say(table(sorted((f.rack, f.kind, f.instruction) for f in faults), indent=""))
        say(f"{counted(checked, 'cable')} checked, {counted(len(faults), 'fault')}.")
    if faults:
        raise typer.Exit(1)


def _summary_text(summary: dict[str, object]) -> str:
    def shown(value: object) -> object:
        if isinstance(value, dict):
            return ", ".join(f"{count:,} at {speed}" for speed, count in value.items())
        return "; ".join(value) if isinstance(value, list) else f"{value:,}"

    return table(((k.replace("_", " "), shown(v)) for k, v in summary.items() if v), indent="")
