from collections.abc import Mapping, Sequence
from typing import Any

import pulumi_policy as policy
from pulumi_policy.proxy import _is_unknown

from rackwright.policies.pack.rules import HIDDEN, RULES, Resource, Rule


def _plain(value: Any) -> Any:
    """Return plain data, in which a secret or a value that is not known yet is HIDDEN."""
    if isinstance(value, policy.Secret):
        return HIDDEN
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in _unwrapped(value).items()}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(map(_plain, _unwrapped(value)))
    return HIDDEN if _is_unknown(value) else value


def _unwrapped(value: Any) -> Any:
    while not isinstance(value, dict | list):
        value = value["__target"]
    return value


def _policy(rule: Rule) -> policy.ResourceValidationPolicy:
    """Return a rule as a Pulumi policy.

    Only a remediation is shown which values are secret. So that step looks, and changes nothing,
    and the validation that follows it reports.
    """
    pending: dict[str, list[str]] = {}

    def look(args: policy.ResourceValidationArgs) -> None:
        resource = Resource(args.resource_type, _plain(args.props), args.opts.protect)
        pending[args.urn] = list(rule.test(resource))

    def report(args: policy.ResourceValidationArgs, violation: policy.ReportViolation) -> None:
        for message in pending[args.urn]:
            violation(message, None)

    return policy.ResourceValidationPolicy(rule.name, rule.reason, report, remediate=look)


if __name__ == "__main__":
    policy.PolicyPack("rackwright", list(map(_policy, RULES)), policy.EnforcementLevel.REMEDIATE)
