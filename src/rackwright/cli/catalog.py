"""`rackwright catalog`."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import say, say_json, table

if TYPE_CHECKING:
    from rackwright.spec.catalog.lookup import Listing

_COLUMNS = {
    "servers": ("gpus", "accelerator", "compute.count", "compute.speed", "vcpus", "units", "power"),
    "accelerators": ("vendor", "memory", "tflops.fp16"),
    "switches": ("type", "ports", "speed", "nos", "units", "power"),
    "switch_systems": ("whole", "split"),
    "media": ("kind", "optics"),
    "parts": ("maker", "number"),
}
"""The kinds in the order in which they are listed, each with the keys that its table shows."""


def catalog(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="An entry to show, such as dgx-h100.")
    ] = None,
    json: arg.Json = False,
) -> None:
    """List the hardware that a spec can name, or show one entry with its sources."""
    from rackwright.spec.catalog import lookup

    listings = lookup.listings() if id is None else lookup.find(id)
    listings.sort(key=lambda listing: list(_COLUMNS).index(listing.kind))
    if json:
        say_json({"entries": [_as_json(listing) for listing in listings]})
    else:
        say("\n\n".join(_tables(listings) if id is None else map(_details, listings)))


def _as_json(listing: "Listing") -> dict[str, Any]:
    """Return an entry for `--json`.

    Quantities are numbers in base units: bytes, watts, kilograms, metres, and Gb/s for links.
    """
    figures = listing.entry.model_dump(mode="json", exclude={"source"})
    return {"id": listing.id, "kind": listing.kind, "figures": figures, "sources": listing.sources}


def _tables(listings: "list[Listing]") -> Iterator[str]:
    for kind, entries in groupby(listings, lambda listing: listing.kind):
        rows = [
            [entry.id, *map(dict(_keys(entry.written)).get, _COLUMNS[kind])] for entry in entries
        ]
        yield f"{kind}\n{table([['id', *_COLUMNS[kind]], *rows])}"
    yield "'rackwright catalog ID' shows an entry with its sources."


def _details(listing: "Listing") -> str:
    sources = [
        fill(f"{id}: {text}", 100, initial_indent="  ", subsequent_indent="    ")
        for id, text in listing.sources.items()
    ]
    heading = f"catalog.{listing.kind}.{listing.id}"
    return "\n".join([heading, table(_keys(listing.written)), "sources", *(sources or ["  none"])])


def _keys(written: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each value as text, with its dotted key."""
    for key, value in written.items():
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", ", ".join(value) if isinstance(value, list) else value
