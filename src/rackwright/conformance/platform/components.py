"""Judges a component: its release, its workloads, its custom resources and what they own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from rackwright.agent.kube import ApiError, Item, condition
from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.operators import KINDS, SUBSCRIPTION
from rackwright.conformance.platform.reading import OURS, WORKLOADS, Reading, Release
from rackwright.conformance.platform.reasons import last_warning, reason_of
from rackwright.conformance.platform.workloads import Counts, judge_workload, title
from rackwright.core.progress import counted
from rackwright.plan.platform.state import ComponentState

ABSENT = "none"
_KUBEADMS = ("coredns", "kube-proxy")


@dataclass
class _Parts:
    workloads: list[Item]
    resources: list[Item] = field(default_factory=list)
    """Its custom resources."""


def judge_component(
    reading: Reading, component: ComponentState, every: Sequence[ComponentState]
) -> list[Finding]:
    """Return the findings for one component's release, workloads and custom resources."""
    parts = _Parts(
        [workload for workload in reading.ours if component_of(workload, every) is component]
    )
    findings = list(_missing(reading, component, parts))
    for resource in parts.resources:
        parts.workloads += (operands := _operands(reading, component, resource))
        if not (operands or KINDS[resource["kind"]].judge):
            findings.append(Finding(title(resource), "pods from its operator", ABSENT))
    serving = {_role(w) for w in parts.workloads if component.redundant and Counts.of(w).ready}
    for workload in parts.workloads:
        findings += judge_workload(reading, workload, is_backed_up=_role(workload) in serving)
    # An operator is not ready while any of its pods is not, and those have been reported.
    is_explained = bool(findings) and all(f.node or f.level == "warning" for f in findings)
    findings += [
        f for resource in parts.resources for f in _judge_resource(reading, resource, is_explained)
    ]
    return [
        replace(finding, subject=f"{component.name}: {finding.subject}") for finding in findings
    ]


def judge_rest(reading: Reading, components: Sequence[ComponentState]) -> Iterator[Finding]:
    """Judge the stacks' other workloads, the VIPs, and the add-ons that kubeadm installs."""
    rest = [item for item in reading.ours if not component_of(item, components)]
    if not reading.cluster.spec.adopt:
        system = reading.workloads_in("kube-system")
        rest += [item for item in system if item["metadata"]["name"] in _KUBEADMS]
    for workload in rest:
        yield from judge_workload(reading, workload, is_backed_up=False)
    for service in reading.without_tenants(
        reading.api.items("/api/v1/services", labelSelector=OURS)
    ):
        has_address = service.get("status", {}).get("loadBalancer", {}).get("ingress")
        if service["spec"]["type"] == "LoadBalancer" and not has_address:
            detail = "; ".join(filter(None, (ABSENT, last_warning(reading.api, service))))
            yield Finding(title(service | {"kind": "Service"}), "an address", detail)


def component_of(workload: Item, every: Sequence[ComponentState]) -> ComponentState | None:
    """Return the component whose prefix is the longest that the workload's name has."""
    about = workload["metadata"]
    here = (component for component in every if component.namespace == about["namespace"])
    named = (
        component
        for component in here
        if component.prefix and about["name"].startswith(component.prefix)
    )
    return max(named, key=lambda component: len(component.prefix or ""), default=None)


def _role(workload: Item) -> str:
    about = workload["metadata"]
    labels = about.get("labels", {})
    return str(labels.get("app") or labels.get("app.kubernetes.io/name") or about["name"])


def _missing(reading: Reading, component: ComponentState, parts: _Parts) -> Iterator[Finding]:
    """Add the component's other objects to `parts`, and report those that are not there."""
    if component.prefix and len(parts.workloads) < component.least:
        expected = f"{counted(component.least, 'workload')} in {component.namespace}"
        yield Finding("pods", expected, str(len(parts.workloads) or ABSENT))
    kinds = dict(component.kinds)
    if component.release:
        subject = f"Helm release {component.namespace}/{component.release}"
        if release := reading.release(component.namespace, component.release):
            if release.status != "deployed":
                yield Finding(subject, "deployed", f"{release.status}: {release.description}")
            yield from _from_release(reading, release, parts)
        elif subscriptions := _declared(reading, SUBSCRIPTION.path(component.namespace)):
            yield from _from_catalogue(reading, subscriptions, parts)
            kinds |= dict.fromkeys(component.without_chart, 1)
        else:
            yield Finding(subject, "deployed", ABSENT)
    for kind, least in kinds.items():
        parts.resources += (resources := _declared(reading, KINDS[kind].path()))
        if len(resources) < least:
            yield Finding(kind, str(least), str(len(resources) or ABSENT))


def _from_release(reading: Reading, release: Release, parts: _Parts) -> Iterator[Finding]:
    for kind, namespace, name in release.objects:
        if kind in WORKLOADS:
            listed = reading.workloads_in(namespace)
            matches = [w for w in listed if (w["kind"], w["metadata"]["name"]) == (kind, name)]
            parts.workloads += matches
        elif kind in KINDS:
            matches = list(
                filter(None, [reading.api.find(f"{KINDS[kind].path(namespace)}/{name}")])
            )
            parts.resources += matches
        else:
            continue
        if not matches:
            yield Finding(f"{kind} {name}", "the release's object", ABSENT)


def _from_catalogue(reading: Reading, wanted: list[Item], parts: _Parts) -> Iterator[Finding]:
    """Judge an operator on OpenShift, where a Subscription takes the place of a chart."""
    for subscription in wanted:
        path = KINDS["ClusterServiceVersion"].path(subscription["metadata"]["namespace"])
        name = subscription.get("status", {}).get("installedCSV")
        if name and (version := reading.api.find(f"{path}/{name}")):
            parts.resources.append(version)
        else:
            why = reason_of(condition(subscription, "ResolutionFailed"))
            yield Finding(title(subscription), "an installed operator", why or ABSENT)


def _declared(reading: Reading, path: str) -> list[Item]:
    try:
        return reading.api.items(path, labelSelector=OURS)
    except ApiError as error:
        if error.status == 404:  # its CRD is not installed
            return []
        raise


def _operands(reading: Reading, component: ComponentState, resource: Item) -> list[Item]:
    if resource["apiVersion"].startswith("kueue"):
        return []
    about = resource["metadata"]
    return [
        workload
        for workload in reading.workloads_in(about.get("namespace", component.namespace))
        if any(o["uid"] == about["uid"] for o in workload["metadata"].get("ownerReferences", ()))
    ]


def _judge_resource(reading: Reading, resource: Item, is_explained: bool) -> Iterator[Finding]:
    health, text = KINDS[resource["kind"]].opinion(resource)
    has_no_work = health == "idle" and not reading.has_nvidia_node
    if health == "degraded" or has_no_work or (health == "waiting" and is_explained):
        yield Finding(title(resource), "ready", text, "warning")
    elif health != "ready":
        yield Finding(title(resource), "ready", text, unknown=health == "unknown")
