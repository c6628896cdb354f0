"""Admission policies, most of them for the tenants' namespaces."""

from collections.abc import Sequence

import pulumi

from rackwright.plan.platform.components import LABEL

from ..objects import SECURITY, Declarer, Manifest, manifest

_ADMISSION = "admissionregistration.k8s.io/v1"


def requests(group: str, resources: str, operations: Sequence[str]) -> Manifest:
    """Return a policy's rule that matches these operations. Spaces separate the resources."""
    return {
        "apiGroups": [group],
        "apiVersions": ["*" if group else "v1"],
        "resources": resources.split(),
        "operations": list(operations),
    }


def named(**expressions: str) -> list[Manifest]:
    """Return CEL expressions as a policy's variables, or as its match conditions."""
    return [{"name": name, "expression": expression} for name, expression in expressions.items()]


def validations(tests: dict[str, str]) -> list[Manifest]:
    """Return a policy's validations. `tests` maps each refusal's message to its expression."""
    return [{"expression": test, "message": message} for message, test in tests.items()]


def tenant_policy(
    declarer: Declarer, name: str, matched: list[Manifest], spec: Manifest, **binding: object
) -> pulumi.Resource:
    """Declare a policy for the tenants that are not privileged, and return its binding."""
    tenants = [
        {"key": f"{LABEL}tenant", "operator": "Exists"},
        {"key": SECURITY, "operator": "NotIn", "values": ["privileged"]},
    ]
    constraints = {"namespaceSelector": {"matchExpressions": tenants}, "resourceRules": matched}
    return bound_policy(declarer, name, {"matchConstraints": constraints} | spec, **binding)


def bound_policy(
    declarer: Declarer, name: str, policy: Manifest, **binding: object
) -> pulumi.Resource:
    """Declare a policy, and return the binding that makes it refuse requests."""
    declared = declarer.add(manifest(_ADMISSION, "ValidatingAdmissionPolicy", name, spec=policy))
    binding |= {"policyName": name, "validationActions": ["Deny"]}
    return declarer.add(
        manifest(_ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding), declared
    )


def guard(
    declarer: Declarer,
    name: str,
    resource: str,
    guards: dict[str, str],
    operations: tuple[str, ...] = ("CREATE", "UPDATE"),
) -> pulumi.Resource:
    """Declare a policy on tenants' requests for a core resource, and return its binding.

    `guards` maps each refusal's message to the expression that a request must pass.
    """
    # An object from before the guard may still be updated, so that its finalizers can go.
    unchanged = "oldObject != null && has(oldObject.metadata.deletionTimestamp)"
    tests = {message: f"({unchanged}) || ({test})" for message, test in guards.items()}
    matched = [requests("", resource, operations)]
    return tenant_policy(declarer, name, matched, {"validations": validations(tests)})
