"""A job's file: `kind`, `name` and that kind's own keys."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rackwright.core.errors import BadInputError, MultipleError, Problem, raise_all
from rackwright.document.schema import Section, describe, locate, validate
from rackwright.document.text import read_text
from rackwright.document.tree import Document, Mapping, parse
from rackwright.document.types import Name
from rackwright.plan.platform.fitting import home_errors, unused_keys
from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads import manifests
from rackwright.render.workloads.pods import Manifest
from rackwright.spec.workloads import KINDS, Workload


class _Heading(Section):
    kind: Literal["training", "data", "dev", "inference"]
    name: Name


@dataclass(frozen=True)
class JobFile:
    name: str
    kind: str
    workload: Workload
    document: Document

    def manifests(self, profile: Profile) -> list[Manifest]:
        """Return the job's objects for this profile, or raise every problem with its line."""
        problems = [
            self.document.problem((key,), f"has no effect: {reason}", "remove it")
            for key, reason in unused_keys(self.workload, profile)
        ]
        try:
            objects = manifests(self.name, self.workload, profile)
            raise_all(list(home_errors(self.workload, profile)))
        except MultipleError as error:
            problems += locate(self.document, error)
        if problems:
            raise BadInputError(problems)
        return objects


def load_job(path: Path) -> JobFile:
    """Read and validate a job's file, and raise all of its problems at once."""
    document = parse(read_text(path), str(path))
    if not isinstance(document.tree, Mapping):
        message = f"expected a job, found {describe(document.tree)}"
        raise BadInputError.of(path, message, "start with 'kind: training'", 1)
    heading, body = Mapping(), Mapping()
    for key, value in document.tree.items():
        if not key.startswith("x-"):
            part = heading if key in _Heading.model_fields else body
            part.put(key, value, document.tree.lines[key])
    problems: list[Problem] = []
    try:
        head = validate(_Heading, replace(document, tree=heading))
    except BadInputError as error:
        problems += error.problems
    try:
        if model := KINDS.get(str(heading.get("kind")).lower()):
            workload = validate(model, replace(document, tree=body))
    except BadInputError as error:
        problems += error.problems
    if problems:
        raise BadInputError(problems)
    return JobFile(head.name, head.kind, workload, document)
