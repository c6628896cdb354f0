"""Design findings for the terminal, grouped by rule."""

from itertools import groupby

from rackwright.core.progress import counted
from rackwright.design_rules import Review

_SHOWN = 5


def describe_review(review: Review) -> str:
    """Return the findings as text: the first few of each rule, then the waivers and totals."""
    lines = []
    ordered = sorted(review.findings, key=lambda finding: (finding.severity, finding.rule))
    for rule, group in groupby(ordered, lambda finding: finding.rule):
        findings = list(group)
        lines.append(f"{findings[0].severity}: {rule}")
        lines += [f"  {finding.cluster}: {finding.message}" for finding in findings[:_SHOWN]]
        if len(findings) > _SHOWN:
            lines.append(f"  and {len(findings) - _SHOWN:,} more; --json lists them all")
        lines += [f"  why: {findings[0].reason}", f"  fix: {findings[0].fix}", ""]
    lines += dict.fromkeys(f"waived: {f.rule} in {f.cluster}: {f.waiver}" for f in review.waived)
    errors, warnings = len(review.errors), len(review.findings) - len(review.errors)
    return "\n".join([*lines, f"{counted(errors, 'error')}, {counted(warnings, 'warning')}."])
