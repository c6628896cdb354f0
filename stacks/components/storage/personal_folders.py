"""Admission policies that keep each personal folder, and the pods that have it, to its owner.

A member of a tenant is root in a pod, so file modes cannot do this. The API server knows who asks.
"""

import json
from collections.abc import Iterable

import pulumi

from rackwright.plan.platform.components import namespace_of
from rackwright.plan.storage.volumes import Claim
from rackwright.render.workloads.pods import CONFIG

from ..objects import Declarer, Manifest, manifest

_ADMISSION = "admissionregistration.k8s.io/v1"
_ACCOUNTS = "system:serviceaccount:"
_WORKLOADS = {
    "": ["pods", "pods/ephemeralcontainers", "replicationcontrollers"],
    "apps": ["deployments", "replicasets", "statefulsets", "daemonsets"],
    "batch": ["jobs", "cronjobs"],
    "jobset.x-k8s.io": ["jobsets"],
}
_WAYS_IN = {"": ["pods/exec", "pods/attach", "pods/portforward", "pods/proxy"]}
_IS_OPERATOR = "authorizer.group('').resource('persistentvolumes').check('delete').allowed()"
_POD_SPECS = (
    "[dyn(object), dyn(oldObject)].filter(o, o != null).map(o, "
    "request.kind.kind == 'Pod' ? dyn([o.spec]) : "
    "request.kind.kind == 'CronJob' ? dyn([o.spec.jobTemplate.spec.template.spec]) : "
    "request.kind.kind == 'JobSet' ? "
    "dyn(o.spec.?replicatedJobs.orValue([]).map(j, j.template.spec.template.spec)) : "
    "dyn([o.spec.template.spec]))"
)
# The kubelet follows links in a subPath, so nothing deeper than one's own folder can be allowed.
# A name at the top, beside `users`, is one that no member can replace with a link.
_MAY_MOUNT = (
    "pod.?volumes.orValue([]).all(v, !has(v.persistentVolumeClaim) || "
    "!(v.persistentVolumeClaim.claimName in variables.owners) || "
    "(pod.containers + pod.?initContainers.orValue([]) + pod.?ephemeralContainers.orValue([]))"
    ".all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || has(m.subPath) && ("
    "!m.subPath.contains('/') && !(m.subPath in ['', '.', 'users']) || "
    "variables.owners[v.persistentVolumeClaim.claimName][?m.subPath].orValue('') == "
    "request.userInfo.username))))"
)


def guard_personal_folders(declarer: Declarer, claims: Iterable[Claim]) -> list[pulumi.Resource]:
    """Declare the policies for each tenant that has personal folders, and return their bindings."""
    owners: dict[str, dict[str, dict[str, str]]] = {}
    for claim in (claim for claim in claims if claim.logins):
        folders = {f"users/{name}": login for name, login in claim.logins.items()}
        owners.setdefault(claim.tenant, {})[claim.name] = folders
    return [
        policy
        for tenant, volumes in owners.items()
        for policy in _policies(declarer, tenant, volumes)
    ]


def _policies(
    declarer: Declarer, tenant: str, owners: dict[str, dict[str, str]]
) -> list[pulumi.Resource]:
    known = {"name": "owners", "expression": json.dumps(owners)}
    mounts = {
        "matchConditions": [{"name": "asked", "expression": _not_a_controller(declarer, tenant)}],
        "variables": [known],
        "validations": [
            _unless_operator(
                f"{_POD_SPECS}.all(pods, pods.all(pod, {_MAY_MOUNT}))",
                "personal folders are private: mount only your own, with the subPath users/NAME, "
                "and change no workload that has another's",
            )
        ],
    }
    # The request has only the pod's name, so the pod itself comes in as the policy's parameter.
    entry = {
        "paramKind": {"apiVersion": "v1", "kind": "Pod"},
        "matchConditions": [
            {"name": "asked", "expression": "params.metadata.name == request.name"}
        ],
        "variables": [known],
        "validations": [
            _unless_operator(
                f"[dyn(params.spec)].all(pod, {_MAY_MOUNT})",
                "personal folders are private, and this pod has another's",
            )
        ],
    }
    every_pod = {"paramRef": {"selector": {}, "parameterNotFoundAction": "Allow"}}
    scripts = _unless_operator(
        f"[object, oldObject].all(o, o == null || o.metadata.name != '{CONFIG}')",
        "personal folders are private, and their owners' pods run these scripts",
    )
    clones = {
        "expression": (
            "[object.spec.?dataSource.?name, object.spec.?dataSourceRef.?name]"
            ".all(name, !(name.orValue('') in variables.owners))"
        ),
        "message": "personal folders are private, so their volume cannot be cloned",
    }
    changes = ["CREATE", "UPDATE"]
    return [
        _policy(declarer, tenant, "mounts", _WORKLOADS, changes, mounts),
        _policy(declarer, tenant, "entry", _WAYS_IN, ["CONNECT"], entry, every_pod),
        _policy(
            declarer,
            tenant,
            "scripts",
            {"": ["configmaps"]},
            [*changes, "DELETE"],
            {"validations": [scripts]},
        ),
        _policy(
            declarer,
            tenant,
            "clones",
            {"": ["persistentvolumeclaims"]},
            ["CREATE"],
            {"variables": [known], "validations": [clones]},
        ),
    ]


def _not_a_controller(declarer: Declarer, tenant: str) -> str:
    """Return the condition that exempts controllers from a policy.

    A controller may create objects only if this policy has judged what it creates them from. Any
    service outside the tenant, such as Kueue, may update them as far as its role allows.
    """
    user = "request.userInfo.username"
    creators = ["kube-system", namespace_of(declarer.plan, "jobset")]
    tests = [
        f"{user} == 'system:kube-controller-manager'",
        *(f"{user}.startsWith('{_ACCOUNTS}{namespace}:')" for namespace in creators),
        f"request.operation == 'UPDATE' && {user}.startsWith('{_ACCOUNTS}') && "
        f"!{user}.startsWith('{_ACCOUNTS}{tenant}:')",
    ]
    return f"!({' || '.join(tests)})"


def _unless_operator(test: str, message: str) -> Manifest:
    return {"expression": f"{test} || {_IS_OPERATOR}", "message": message}


def _policy(
    declarer: Declarer,
    tenant: str,
    subject: str,
    resources: dict[str, list[str]],
    operations: list[str],
    spec: Manifest,
    binding: Manifest | None = None,
) -> pulumi.Resource:
    name = f"rackwright-personal-{subject}.{tenant}"
    matched = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": tenant}},
        "resourceRules": [
            {
                "apiGroups": [group],
                "apiVersions": ["*"],
                "resources": names,
                "operations": operations,
            }
            for group, names in resources.items()
        ],
    }
    spec = {"matchConstraints": matched} | spec
    policy = declarer.add(manifest(_ADMISSION, "ValidatingAdmissionPolicy", name, spec=spec))
    binding = {"policyName": name, "validationActions": ["Deny"]} | (binding or {})
    return declarer.add(
        manifest(_ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding), policy
    )
