"""The spec: what an operator says about a fleet."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rackwright.core.errors import BadInputError
from rackwright.document.schema import describe, validate
from rackwright.document.text import read_text
from rackwright.document.tree import Document, Mapping, overlay, parse
from rackwright.spec import catalog, host_lists
from rackwright.spec.fleet import Cluster, Fleet
from rackwright.spec.pools import MAX_NODES

__all__ = ["Cluster", "Fleet", "Spec", "load_spec", "parse_spec"]

_RECORD = re.compile(r"[-{] ?name:")
"""Counting these is quick, where reading so many is not."""


@dataclass(frozen=True)
class Spec:
    fleet: Fleet
    document: Document
    """Turns a key into a file and line, for mistakes that only planning finds."""
    own_catalog: Any = None
    """The file's `catalog` section as it was written."""


def load_spec(path: Path) -> Spec:
    """Read and validate a spec's file. Raise `BadInputError` with every problem in it."""
    return parse_spec(read_text(path), str(path))


def parse_spec(text: str, file: str = "fleet.yaml") -> Spec:
    """Read a spec from its text. Host lists are looked for beside `file`."""
    if len(text) > 10 * MAX_NODES and len(_RECORD.findall(text)) > MAX_NODES:
        raise BadInputError.of(file, f"is over the limit of {MAX_NODES:,} nodes", "split the fleet")
    document = parse(text, file)
    if not isinstance(document.tree, Mapping):
        raise BadInputError.of(
            file, f"expected a spec, found {describe(document.tree)}", "start with 'version: 1'", 1
        )
    own_catalog = document.tree.get("catalog")
    document = replace(document, tree=_expanded(document.tree))
    host_lists.expand(document, Path(file).parent)
    known = document.tree["catalog"]
    fleet = validate(Fleet, document, known if isinstance(known, dict) else None)
    return Spec(fleet, document, own_catalog)


def _expanded(top: Mapping) -> Mapping:
    """Fold `defaults` into each cluster and the catalogue under the spec's own entries."""
    tree = Mapping()
    for key, value in top.items():
        if not key.startswith("x-"):  # a home for anchors
            tree.put(key, value, top.lines[key])
    tree.put("catalog", catalog.extended(tree.get("catalog")), tree.lines.get("catalog", 0))
    defaults: Any = tree.get("defaults")
    clusters = tree.get("clusters")
    if isinstance(defaults, Mapping) and isinstance(clusters, Mapping):
        tree["clusters"] = Mapping()
        for name, cluster in clusters.items():
            tree["clusters"].put(name, overlay(defaults, cluster), clusters.lines[name])
    return tree
