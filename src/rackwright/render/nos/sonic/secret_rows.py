"""Keeps secrets away from `config replace`, which writes each change to syslog.

`config load` logs only the name of its file, so the secrets go in by that.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple

from rackwright.plan.network.switch_settings import REFERENCE, Settings
from rackwright.render.nos.sonic.merge import Row, Tables

Marks = Mapping[tuple[str, str], Set[str]]
"""By table and key, the fields into which the spec puts a secret."""

_KEY = ""
"""Among a row's marks, this says that its key holds a secret."""
_SECRET_FIELD = re.compile(r"(?i)(passkey|password|secret|_cak)$")
_LOADED_WHOLE = re.compile(r"SNMP_USER|NTP_KEY|MACSEC_PROFILE|(TACPLUS|RADIUS|LDAP)(_SERVER)?")
"""Such a row refers to no other, and it or one that refers to it is invalid without the secret."""


class Loads(NamedTuple):
    """A change in three steps. In the first, a row that is None is deleted."""

    before: dict[str, dict[str, Row | None]]
    replaced: Tables
    after: Tables


def marks_of(settings: Settings) -> Marks:
    """Return the fields of the spec's `extra` that hold a secret, by table and key."""
    marks: dict[tuple[str, str], set[str]] = defaultdict(set)
    for table, rows in (item for part in settings.extra for item in part.items()):
        for key, row in rows.items():
            texts = {field: str(value) for field, value in row.items()} | {_KEY: key}
            fields = (field for field, text in texts.items() if REFERENCE.search(text))
            marks[table, settings.filled(key)].update(fields)
    return dict(marks)


def loads(current: Tables, wanted: Tables, marks: Marks) -> Loads:
    """Split a change so that each new secret goes in by `config load`, before or after the rest."""
    steps = Loads({}, {table: dict(rows) for table, rows in wanted.items()}, {})
    for table in current | wanted:
        old_rows, new_rows = current.get(table, {}), wanted.get(table, {})
        for key in (key for key in old_rows | new_rows if old_rows.get(key) != new_rows.get(key)):
            old, new = old_rows.get(key, {}), new_rows.get(key)
            secret = _secret_fields(table, new or {}, marks.get((table, key), set()))
            if _KEY in secret or (new and secret and _LOADED_WHOLE.fullmatch(table)):
                steps.before.setdefault(table, {})[key] = new
            elif new and (
                changed := {f: v for f, v in new.items() if f in secret and v != old.get(f)}
            ):
                # The row may need others that are still to come, as a BGP neighbour does.
                rest = {field: value for field, value in new.items() if field not in changed}
                steps.replaced[table][key] = rest | {f: old[f] for f in changed if f in old}
                steps.after.setdefault(table, {})[key] = changed
    return steps


def _secret_fields(table: str, row: Row, marked: Set[str]) -> set[str]:
    """Return a row's fields that hold a secret.

    The site's own secrets count too, since a rollback puts them back.
    """
    unnamed = {"SNMP_COMMUNITY": {_KEY}, "NTP_KEY": {"value"}}.get(table, set())
    return {*marked, *unnamed, *filter(_SECRET_FIELD.search, row)}
