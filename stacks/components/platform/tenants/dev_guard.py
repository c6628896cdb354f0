"""Keeps a dev machine to its own members. Kubernetes' `edit` role lets anyone into any pod."""

import pulumi

from rackwright.render.workloads.pods import CONFIG, KIND, MEMBERS

from ...objects import Declarer
from ..admission import named, requests, tenant_policy, validations

_CLUSTER_WIDE = " || ".join(
    f"authorizer.group('').resource('pods').check('{verb}').allowed()"
    for verb in ("patch", "update")
)
"""An operator or a controller. A tenant's rights end at its namespace."""
_REFUSAL = "that dev machine is someone else's, and its 'members' do not name you"


def _admits(metadata: str) -> str:
    names = f"{metadata}.?annotations[?'{MEMBERS}']"
    return (
        f"!{names}.hasValue() || {names}.value().split('\\n').exists(m, "
        "m == request.userInfo.username || m in request.userInfo.?groups.orValue([]) || "
        f"request.userInfo.username.startsWith(m + '@')) || {_CLUSTER_WIDE}"
    )


def declare_dev_guard(declarer: Declarer) -> list[pulumi.Resource]:
    """Declare the policies on entering and editing dev machines, and return their bindings."""
    return [_entering(declarer), _editing(declarer), _scripts(declarer)]


def _entering(declarer: Declarer) -> pulumi.Resource:
    """Declare the policy that lets only a dev machine's members enter its pod.

    Such a request has only the pod's name, so it is held against each dev machine's pod.
    """
    spec = {
        "paramKind": {"apiVersion": "v1", "kind": "Pod"},
        "matchConditions": named(target="params.metadata.name == request.name"),
        "validations": validations({_REFUSAL: _admits("params.metadata")}),
    }
    matched = [requests("", "pods/exec pods/attach pods/portforward", ["CONNECT"])]
    machines = {"selector": {"matchLabels": {KIND: "dev"}}, "parameterNotFoundAction": "Allow"}
    return tenant_policy(declarer, "rackwright-dev-entry", matched, spec, paramRef=machines)


def _editing(declarer: Declarer) -> pulumi.Resource:
    """Declare the policy that keeps others from editing a dev machine.

    Without it, any member of the tenant could add its own name, or change the machine's program.
    """
    pod = "(request.kind.kind == 'Pod' ? oldObject : oldObject.spec.template)"
    spec = {"validations": validations({_REFUSAL: _admits(f"{pod}.?metadata")})}
    matched = [
        requests("", "pods pods/ephemeralcontainers", ["UPDATE"]),
        requests("apps", "deployments replicasets", ["UPDATE"]),
    ]
    return tenant_policy(declarer, "rackwright-dev-changes", matched, spec)


def _scripts(declarer: Declarer) -> pulumi.Resource:
    message = f"the ConfigMap {CONFIG} holds the scripts that every member's pods run"
    spec = {
        "matchConditions": named(ours=f"object.metadata.?name.orValue('') == '{CONFIG}'"),
        "validations": validations({message: _CLUSTER_WIDE}),
    }
    matched = [requests("", "configmaps", ["CREATE", "UPDATE"])]
    return tenant_policy(declarer, "rackwright-dev-scripts", matched, spec)
