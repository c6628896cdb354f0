"""Judges a component: its release, its workloads, its custom resources and what they own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.operators import KINDS
from rackwright.conformance.platform.reading import OURS, WORKLOADS, Reading
from rackwright.conformance.platform.reasons import last_warning
from rackwright.conformance.platform.workloads import Counts, judge_workload, title
from rackwright.health.api import ApiError, Item
from rackwright.plan.platform_state import ComponentState
from rackwright.progress import counted

ABSENT = "none"
_KUBEADMS = ("coredns", "kube-proxy")


def judge_component(reading: Reading, component: ComponentState) -> list[Finding]:
    workloads = [own for own in reading.ours if _declares(component, own)]
    resources: list[Item] = []
    findings = list(_from_release(reading, component, workloads, resources))
    if component.prefix and len(workloads) < component.least:
        expected = f"{counted(component.least, 'workload')} in {component.namespace}"
        findings.append(Finding("pods", expected, str(len(workloads) or ABSENT)))
    for kind, least in component.kinds.items():
        resources += (found := _declared(reading, kind))
        if len(found) < least:
            findings.append(Finding(kind, str(least), str(len(found) or ABSENT)))
    for resource in resources:
        workloads += (operands := _operands(reading, component, resource))
        if not (operands or KINDS[resource["kind"]].judge):
            findings.append(Finding(title(resource), "pods from its operator", ABSENT))
    serving = {_role(own) for own in workloads if component.redundant and Counts.of(own).ready}
    for workload in workloads:
        findings += judge_workload(reading, workload, is_backed_up=_role(workload) in serving)
    # An operator is not ready while any of its pods is not, and those have been reported.
    is_explained = bool(findings) and all(f.node or f.level == "warning" for f in findings)
    findings += [f for resource in resources for f in _judge_resource(resource, is_explained)]
    return [replace(own, subject=f"{component.name}: {own.subject}") for own in findings]


def judge_rest(reading: Reading, components: Sequence[ComponentState]) -> Iterator[Finding]:
    """Judge the stacks' other workloads, the VIPs, and the add-ons that kubeadm installs."""
    rest = [own for own in reading.ours if not any(_declares(c, own) for c in components)]
    if not reading.cluster.spec.adopt:
        system = reading.workloads_in("kube-system")
        rest += [own for own in system if own["metadata"]["name"] in _KUBEADMS]
    for workload in rest:
        yield from judge_workload(reading, workload, is_backed_up=False)
    for service in reading.api.items("/api/v1/services", labelSelector=OURS):
        has_address = service.get("status", {}).get("loadBalancer", {}).get("ingress")
        if service["spec"]["type"] == "LoadBalancer" and not has_address:
            found = "; ".join(filter(None, (ABSENT, last_warning(reading.api, service))))
            yield Finding(title(service | {"kind": "Service"}), "an address", found)


def _declares(component: ComponentState, workload: Item) -> bool:
    about = workload["metadata"]
    is_named = component.prefix and about["name"].startswith(component.prefix)
    return bool(is_named) and about["namespace"] == component.namespace


def _role(workload: Item) -> str:
    about = workload["metadata"]
    own = about.get("labels", {})
    return str(own.get("app") or own.get("app.kubernetes.io/name") or about["name"])


def _from_release(
    reading: Reading, component: ComponentState, workloads: list[Item], resources: list[Item]
) -> Iterator[Finding]:
    """Add the release's objects to the two lists, and report those that are gone."""
    if not component.release:
        return
    subject = f"Helm release {component.namespace}/{component.release}"
    if not (release := reading.release(component.namespace, component.release)):
        yield Finding(subject, "deployed", ABSENT)
        return
    if release.status != "deployed":
        yield Finding(subject, "deployed", f"{release.status}: {release.description}")
    for kind, namespace, name in release.objects:
        if kind in WORKLOADS:
            listed = reading.workloads_in(namespace)
            found = [w for w in listed if (w["kind"], w["metadata"]["name"]) == (kind, name)]
            workloads += found
        elif kind in KINDS:
            found = list(filter(None, [reading.api.find(f"{KINDS[kind].path(namespace)}/{name}")]))
            resources += found
        else:
            continue
        if not found:
            yield Finding(f"{kind} {name}", "the release's object", ABSENT)


def _declared(reading: Reading, kind: str) -> list[Item]:
    try:
        return reading.api.items(KINDS[kind].path(), labelSelector=OURS)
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


def _judge_resource(resource: Item, is_explained: bool) -> Iterator[Finding]:
    health, text = KINDS[resource["kind"]].opinion(resource)
    if health == "degraded" or (health == "waiting" and is_explained):
        yield Finding(title(resource), "ready", text, "warning")
    elif health != "ready":
        yield Finding(title(resource), "ready", text, unknown=health == "unknown")
