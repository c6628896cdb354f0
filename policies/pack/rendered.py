"""Holds what a chart renders to the rules that hold for the stack's own resources."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rackwright.policies.pack.rules import HIDDEN, RULES, Resource


def violations(objects: Iterable[dict[str, Any]], secrets: Sequence[str]) -> Iterator[str]:
    """Yield each violation of a rule by a chart's objects.

    `secrets` are the values that reached the chart as Pulumi secrets.
    """
    for manifest in objects:
        kind, about = manifest.get("kind"), manifest.get("metadata") or {}
        if kind == "Secret":  # it goes to the cluster, and never into Pulumi's state
            continue
        kept = (about.get("annotations") or {}).get("helm.sh/resource-policy") == "keep"
        resource = Resource(f"rendered:{kind}", _hidden(in_force(manifest), secrets), kept)
        for rule in RULES:
            for message in rule.test(resource):
                yield f"{rule.name}: {kind} {about.get('name')}: {message}"


def in_force(value: Any) -> Any:
    """Return a custom resource without the parts that are switched off."""
    if isinstance(value, list):
        return list(map(in_force, value))
    if not isinstance(value, dict):
        return value
    is_off = value.get("enabled", value.get("enable")) is False
    return {} if is_off else {str(key): in_force(item) for key, item in value.items()}


def _hidden(value: Any, secrets: Sequence[str]) -> Any:
    if isinstance(value, list):
        return [_hidden(item, secrets) for item in value]
    if isinstance(value, dict):
        return {key: _hidden(item, secrets) for key, item in value.items()}
    return (
        HIDDEN if isinstance(value, str) and any(secret in value for secret in secrets) else value
    )
