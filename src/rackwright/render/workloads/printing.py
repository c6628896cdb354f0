"""Kubernetes objects as YAML in which kubectl reads every string as a string."""

import re
from collections.abc import Iterable

import yaml

from rackwright.render.workloads.pods import Manifest

_RETYPED = re.compile(r"[yYnN]|[-+]?(\.?\d[\d_.]*([eE][-+]?\d+)?|0[oOxXbB][\da-fA-F_]+)")
"""Go's YAML takes more for booleans and numbers than PyYAML does, such as `y` and `1e-4`."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        """Write a shared value out each time, instead of as an anchor and its aliases."""
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "'" if _RETYPED.fullmatch(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def as_yaml(objects: Iterable[Manifest]) -> str:
    """Return the objects as a stream of YAML documents, with their keys in the given order."""
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False)
