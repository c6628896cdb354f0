"""Admission policies, most of them for the tenants' namespaces."""

from collections.abc import Sequence

import pulumi

from rackwright.plan.platform.components import LABEL

from ..objects import SECURITY, Declarer, Manifest, manifest

_ADMISSION = "admissionregistration.k8s.io/v1"


def requests(group: str, resources: str, operations: Sequence[str]) -> Manifest:
    return {
        "apiGroups": [group],
        "apiVersions": ["*" if group else "v1"],
        "resources": resources.split(),
        "operations": list(operations),
    }


def named(**expressions: str) -> list[Manifest]:
    """A policy's variables, or its match conditions."""
    return [{"name": name, "expression": expression} for name, expression in expressions.items()]


def validations(tests: dict[str, str]) -> list[Manifest]:
    """`tests` are keyed by what a request that fails one is told."""
    return [{"expression": test, "message": message} for message, test in tests.items()]


def tenant_policy(
    declarer: Declarer, name: str, matched: list[Manifest], spec: Manifest, **binding: object
) -> pulumi.Resource:
    """A policy for each tenant that is not privileged, and its binding."""
    tenants = [
        {"key": f"{LABEL}tenant", "operator": "Exists"},
        {"key": SECURITY, "operator": "NotIn", "values": ["privileged"]},
    ]
    constraints = {"namespaceSelector": {"matchExpressions": tenants}, "resourceRules": matched}
    return bound_policy(declarer, name, {"matchConstraints": constraints} | spec, **binding)


def bound_policy(
    declarer: Declarer, name: str, policy: Manifest, **binding: object
) -> pulumi.Resource:
    """A policy, and the binding that makes it refuse requests."""
    made = declarer.add(manifest(_ADMISSION, "ValidatingAdmissionPolicy", name, spec=policy))
    binding |= {"policyName": name, "validationActions": ["Deny"]}
    return declarer.add(
        manifest(_ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding), made
    )


def guard(
    declarer: Declarer,
    name: str,
    resource: str,
    guards: dict[str, str],
    operations: tuple[str, ...] = ("CREATE", "UPDATE"),
) -> pulumi.Resource:
    """`guards` has the tests that a tenant's request must pass, by what it is told otherwise."""
    # An object from before the guard may still be updated, so that its finalizers can go.
    unchanged = "oldObject != null && has(oldObject.metadata.deletionTimestamp)"
    tests = {message: f"({unchanged}) || ({test})" for message, test in guards.items()}
    matched = [requests("", resource, operations)]
    return tenant_policy(declarer, name, matched, {"validations": validations(tests)})
