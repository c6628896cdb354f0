"""Loads the design rules, ours and a site's, and runs them over a plan."""

import inspect
import runpy
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rackwright.core import assets
from rackwright.core.errors import (
    BadInputError,
    Problem,
    SpecError,
    StepFailedError,
    spelled,
    suggest,
)
from rackwright.document.schema import locate
from rackwright.document.units import number
from rackwright.plan import ClusterPlan, Plan
from rackwright.project import Project

Severity = Literal["error", "warning"]
Test = Callable[[ClusterPlan, float], Iterable[str]]


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity
    reason: str
    fix: str
    threshold: str
    unit: Callable[[str], float]
    test: Test


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    cluster: str
    message: str
    reason: str
    fix: str
    waiver: str | None = None


@dataclass(frozen=True)
class Review:
    findings: tuple[Finding, ...]
    waived: tuple[Finding, ...]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]


def rule(
    id: str,
    severity: Severity,
    *,
    reason: str,
    fix: str,
    threshold: str = "0",
    unit: Callable[[str], float] = number,
) -> Callable[[Test], Rule]:
    """Declare a rule: a function of a cluster's plan and the threshold, which yields messages."""
    if severity not in ("error", "warning"):
        raise ValueError(f"the severity of {id} must be 'error' or 'warning'")

    def declare(test: Test) -> Rule:
        try:
            inspect.signature(test).bind("cluster", "limit")
        except TypeError:
            raise TypeError(f"the function of {id} must take (cluster, limit)") from None
        return Rule(id, severity, reason, fix, threshold, unit, test)

    return declare


def load_rules(site: Path | None = None) -> dict[str, Rule]:
    """Return the rules by id: Rackwright's, then those in the `policies` folder of `site`."""
    folders = [assets.locate("policies"), *([site / "policies"] if site else [])]
    rules: dict[str, Rule] = {}
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        for path in sorted([*folder.glob("[!_.]*.py"), *folder.glob("rules/[!_.]*.py")]):
            try:
                names = runpy.run_path(str(path))
            except Exception as error:
                raise _crash(path, error) from None
            for defined in (value for value in names.values() if isinstance(value, Rule)):
                if defined.id in rules:
                    raise BadInputError.of(
                        path, f"the rule id {defined.id} is taken", "choose another"
                    )
                rules[defined.id] = defined
    return rules


def _crash(path: Path | str, error: Exception) -> BadInputError:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    line = frames[-1].lineno if frames else getattr(error, "lineno", 0)
    return BadInputError.of(path, f"{type(error).__name__}: {error}", "correct the rule", line or 0)


def review(project: Project, plan: Plan, only: str | None = None) -> Review:
    """Run the design rules over a plan, and return the findings and those that are waived."""
    rules = load_rules(project.folder)
    problems: list[Problem] = []
    findings: list[Finding] = []
    for cluster in plan.clusters.values():
        thresholds = _thresholds(plan, cluster, rules, problems)
        if only in (None, cluster.name) and not problems:
            findings += _findings(cluster, rules.values(), thresholds)
    if problems:
        raise BadInputError(problems)
    findings.sort(key=lambda finding: finding.severity)
    return Review(
        tuple(f for f in findings if not f.waiver), tuple(f for f in findings if f.waiver)
    )


def threshold_of(project: Project, plan: Plan, cluster: str, name: str) -> float:
    """Return the threshold that the rule `name` has in a cluster: the spec's, or the default."""
    problems: list[Problem] = []
    values = _thresholds(plan, plan.clusters[cluster], load_rules(project.folder), problems)
    if problems:
        raise BadInputError(problems)
    return values[name]


def _thresholds(
    plan: Plan, cluster: ClusterPlan, rules: dict[str, Rule], problems: list[Problem]
) -> dict[str, float]:
    checks, key = cluster.spec.checks, ("clusters", cluster.name, "checks")
    for section, names in (("thresholds", checks.thresholds), ("waive", checks.waive)):
        problems += [
            plan.spec.document.problem((*key, section, name), "no such rule", suggest(name, rules))
            for name in names
            if spelled(name, rules) not in rules
        ]
    values = {}
    for name, one in rules.items():
        try:
            values[name] = _threshold(one, _for_rule(name, checks.thresholds) or one.threshold)
        except SpecError as error:
            problems += locate(plan.spec.document, error, (*key, "thresholds", name))
    return values


def _for_rule(id: str, settings: Mapping[str, str]) -> str | None:
    return settings.get(spelled(id, settings))


def _threshold(one: Rule, text: str) -> float:
    value = one.unit(text)
    if one.threshold.endswith("%") and "%" not in text and value >= 1:
        message = f"'{text}' could be {value:g}% or {value * 100:g}%"
        raise SpecError(message, "write it with '%'")
    return value


def _findings(
    cluster: ClusterPlan, rules: Iterable[Rule], thresholds: dict[str, float]
) -> Iterator[Finding]:
    for one in rules:
        try:
            messages = list(one.test(cluster, thresholds[one.id]) or ())
        except Exception as error:
            raise _crash(one.test.__code__.co_filename, error) from None
        waiver = _for_rule(one.id, cluster.spec.checks.waive)
        for message in messages:
            yield Finding(one.id, one.severity, cluster.name, message, one.reason, one.fix, waiver)


def require_sound(
    project: Project, plan: Plan, only: str | None = None, *, besides: tuple[str, ...] = ()
) -> Review:
    """Return the review, or raise an error if the design has a finding that is an error.

    `besides` names rules to disregard, because they are about something that the caller does not
    do.
    """
    result = review(project, plan, only)
    if errors := [finding for finding in result.errors if finding.rule not in besides]:
        lines = [f"  {f.cluster}: {f.rule}: {f.message}" for f in errors[:20]]
        raise StepFailedError(
            "\n".join(["The design has errors; 'rackwright check' explains them:", *lines])
        )
    return result
