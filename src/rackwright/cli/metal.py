"""Commands for machines that are not up yet: their power, their install, and what they fetch."""

import re
from dataclasses import asdict
from typing import Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError, spelled, suggest


def boot(
    spec: arg.Spec,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", "--status", help="List each node's state; change nothing.")
    ] = False,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    reinstall: Annotated[
        bool, typer.Option("--reinstall", help="Also nodes that were installed before.")
    ] = False,
    wipe_disks: arg.WipeDisks = False,
    allow_reboot: arg.AllowReboot = False,
    host_key: Annotated[
        list[str] | None,
        typer.Option(metavar="NODE=SHA256:...", help="Enrol the key that a node's console shows."),
    ] = None,
    timeout: Annotated[int, typer.Option(min=0, metavar="SECONDS", help="For stragglers.")] = 3600,
    json: arg.Json = False,
) -> None:
    """Install blank nodes over the network, and enrol their host keys. A straggler exits 1."""
    from rackwright.operations.boot.install import InstallOptions, install
    from rackwright.project import Project, Selection

    if reinstall and not (rack or limit):
        raise BadInputError.of("--reinstall", "would take every node", "add --rack or --limit")
    project, selection = Project(spec), Selection(cluster, rack, limit)
    plan = project.reachable_plan(selection)
    nodes = [node for node in selection.nodes(plan) if plan.clusters[node.cluster].spec.boot]
    if not nodes:
        raise BadInputError.of(spec, "no selected node has a network boot", "add a 'boot' section")
    options = InstallOptions(reinstall, wipe_disks, allow_reboot)
    if host_key and reinstall:
        raise BadInputError.of("--host-key", "a new install has a new key", "remove --reinstall")
    stated = _fingerprints(host_key or [], [node.name for node in nodes])
    result = install(
        project, plan, nodes, note, options, dry_run=dry_run, patience=timeout, fingerprints=stated
    )
    if json:
        say_json(asdict(result))
    else:
        rows = [(n.node, n.rack, n.state, n.detail) for n in result.nodes]
        say(f"{table([('NODE', 'RACK', 'STATE', ''), *rows], indent='')}\n{result.summary()}.")
    if result.stragglers() and not dry_run:
        raise typer.Exit(1)


def _fingerprints(given: list[str], nodes: list[str]) -> dict[str, str]:
    fingerprints = {}
    for name, _, fingerprint in (entry.partition("=") for entry in given):
        if name not in nodes:
            raise BadInputError.of("--host-key", f"'{name}' is not selected", suggest(name, nodes))
        if not re.fullmatch(r"SHA256:[A-Za-z0-9+/]{20,43}", fingerprint):
            fix = f"write {name}=SHA256: and at least the first 20 characters after it"
            raise BadInputError.of("--host-key", f"'{fingerprint}' is not a fingerprint", fix)
        fingerprints[name] = fingerprint
    return fingerprints


def power(
    spec: arg.Spec,
    action: Annotated[
        str, typer.Argument(help="status, on, off, cycle, cap, boot-network or boot-disk.")
    ] = "status",
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    allow_reboot: Annotated[
        bool, typer.Option("--allow-reboot", help="Cut the power of nodes that are on.")
    ] = False,
    json: arg.Json = False,
) -> None:
    """Read or set the nodes' power, boot device and power cap, through Redfish."""
    from rackwright.operations.boot import power as bmcs
    from rackwright.project import Project, Selection

    if (action := spelled(action, bmcs.ACTIONS)) not in bmcs.ACTIONS:
        raise BadInputError.of(
            "ACTION", f"'{action}' is not a choice", suggest(action, bmcs.ACTIONS)
        )
    project = Project(spec)
    plan = project.locked_plan()
    nodes = Selection(cluster, rack, limit).nodes(plan)
    if not nodes:
        raise BadInputError.of(spec, "no node is selected")
    results = bmcs.power(project, plan, nodes, action, allow_reboot=allow_reboot, dry_run=dry_run)
    if json:
        say_json({"nodes": list(map(asdict, results))})
    else:
        done = f"{action}: {'would be' if dry_run else 'was'} sent"
        outcomes = [
            r.error or "; ".join(filter(None, [done if r.changed else "", r.note])) for r in results
        ]
        rows = [
            (r.node, r.power, r.boot, outcome) for r, outcome in zip(results, outcomes, strict=True)
        ]
        say(table([("NODE", "POWER", "BOOTS FROM", ""), *rows], indent=""))
    if any(result.error for result in results):
        raise typer.Exit(1)


def downloads(
    spec: arg.Spec,
    cluster: arg.Cluster = None,
    os: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a spec that names no software.os.")
    ] = None,
    json: arg.Json = False,
) -> None:
    """List the repositories, packages, files, images and charts that a site has to mirror."""
    from rackwright.core.systems import SYSTEMS
    from rackwright.project import Project, Selection
    from rackwright.render.software import downloads as listing

    by_cluster = {}
    for chosen in Selection(cluster).clusters(Project(spec).plan()):
        name = (
            chosen.spec.software.os
            or (os and spelled(os, SYSTEMS))
            or ("debian-12" if chosen.spec.adopt else None)
        )
        if name is None or name not in SYSTEMS:
            cause = f"'{name}' is not a choice" if name else f"{chosen.name} names no software.os"
            raise BadInputError.of("--os", cause, suggest(name, SYSTEMS))
        by_cluster[chosen.name] = listing.downloads(chosen, SYSTEMS[name])
    every = sorted({item for items in by_cluster.values() for item in items})
    if json:
        say_json(
            {"clusters": {name: [i._asdict() for i in items] for name, items in by_cluster.items()}}
        )
    else:
        say(table(every, indent=""))
    if any(listing.UNKNOWN_TAG in item.source for item in every):
        note(f"For {listing.UNKNOWN_TAG}, ask that version's kubeadm: kubeadm config images list")
