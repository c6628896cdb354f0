"""Declares Kubernetes objects and Helm releases from plain data."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pulumi
from pulumi_kubernetes.helm import v3 as helm

from rackwright.core.errors import BadInputError
from rackwright.document.text import read_text
from rackwright.plan import ClusterPlan
from rackwright.plan.overrides import merged
from rackwright.plan.platform import components
from rackwright.render.workloads.pods import literal

from .adaptations import admission_objects, site_labels, site_values
from .chart_placement import placement_values
from .metadata import FORCE, KEEP, OURS

Manifest = dict[str, Any]
After = pulumi.Resource | None

SECURITY = "pod-security.kubernetes.io/enforce"
RBAC = "rbac.authorization.k8s.io"
EVERYWHERE = [{"operator": "Exists", "effect": "NoSchedule"}]
_EXPANDED = ("env", "command", "args")
"""The keys of a container in which Kubernetes expands `$(NAME)`."""
_UNAWAITED = ("DaemonSet", "Deployment", "StatefulSet", "Service", "PersistentVolumeClaim")
"""One dead node, or a wait in a queue, must not fail the update."""


class Object(pulumi.CustomResource):
    """Any kind, with any fields. The SDK's class for custom resources takes only a `spec`."""

    data: pulumi.Output[dict[str, str]]

    def __init__(self, name: str, manifest: Manifest, opts: pulumi.ResourceOptions) -> None:
        group = manifest["apiVersion"] if "/" in manifest["apiVersion"] else "core/v1"
        super().__init__(f"kubernetes:{group}:{manifest['kind']}", name, manifest, opts)


def manifest(
    api: str, kind: str, name: str, namespace: str | None = None, **fields: object
) -> Manifest:
    """Return a Kubernetes object as plain data, with `fields` at its top level."""
    place = {"namespace": namespace} if namespace else {}
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, **place}, **fields}


def with_metadata(base: Manifest, **more: Mapping[str, object]) -> Manifest:
    """Return a copy of an object with mappings such as `labels` merged into its metadata."""
    return base | {"metadata": merged(base["metadata"], more)}


def app(name: str) -> dict[str, str]:
    """Return the label that names an application, for its pods and for selectors."""
    return {"app.kubernetes.io/name": name}


def fingerprint(content: object) -> pulumi.Output[str]:
    """Return a digest for a pod's annotations, so that it restarts when `content` changes."""
    return pulumi.Output.from_input(content).apply(
        lambda known: hashlib.sha256(json.dumps(known, sort_keys=True).encode()).hexdigest()[:16]
    )


class Declarer:
    """Declares the objects and Helm releases under one parent resource.

    Each object comes after its namespace, and each component takes the site's overrides.
    """

    def __init__(
        self,
        parent: pulumi.Resource,
        plan: ClusterPlan,
        namespaces: Mapping[str, pulumi.Resource],
        folder: Path,
    ) -> None:
        self.plan, self.parent, self.folder = plan, parent, folder
        self.namespaces = dict(namespaces)
        self.releases: dict[str, pulumi.Resource] = {}
        self.installed: dict[str, str] = {}
        self.prerequisites: list[pulumi.Resource] = []
        """What the tenants' claims or workloads wait for, such as a login, a guard or a queue."""

    def installs(self, component: str) -> bool:
        """Return whether Rackwright itself installs the component in this cluster."""
        return components.installs(self.plan, component)

    def has(self, component: str) -> bool:
        """Return whether the cluster has the component, from Rackwright or from the site."""
        return components.has(self.plan, component)

    def tool(self, name: str) -> str:
        """Return the image of a tool, which `platform.images.tools` may replace."""
        return components.tool(self.plan, name)

    def tool_values(self, name: str) -> dict[str, str]:
        """Return a tool's image as registry, repository and tag, for a chart whose own floats."""
        registry, _, rest = self.tool(name).partition("/")
        repository, _, tag = rest.partition(":")
        return {"registry": registry, "repository": repository, "tag": tag}

    def add(
        self,
        wanted: Manifest,
        *after: After,
        keep: bool = False,
        name: str | None = None,
        **options: Any,
    ) -> Object:
        """Declare an object that waits for `after` and for its namespace, and return it.

        With `keep`, it stays in the cluster when it leaves the stack.
        """
        object_name, namespace = wanted["metadata"]["name"], wanted["metadata"].get("namespace")
        annotations = FORCE | (KEEP if keep else {})
        annotations |= {"pulumi.com/skipAwait": "true"} if wanted["kind"] in _UNAWAITED else {}
        needed = [resource for resource in (*after, self.namespaces.get(namespace)) if resource]
        labels = site_labels(self.plan, wanted["kind"]) | OURS
        return Object(
            name or (f"{namespace}/{object_name}" if namespace else object_name),
            with_metadata(wanted, labels=labels, annotations=annotations),
            pulumi.ResourceOptions(
                parent=self.parent, depends_on=needed, retain_on_delete=keep or None, **options
            ),
        )

    def namespace(self, component: str, security: str = "privileged", *, keep: bool = False) -> str:
        """Return the component's namespace, and declare it if we install the component."""
        name = components.namespace_of(self.plan, component)
        if self.installs(component):
            self.make_namespace(name, security, keep=keep or self._is_chosen_by_site(name))
        return name

    def _is_chosen_by_site(self, namespace: str) -> bool:
        """Return whether any component is moved to this namespace from its usual one.

        Such a namespace may hold more than the component that happens to declare it first.
        """
        return any(
            components.namespace_of(self.plan, name) == namespace != component.namespace
            and self.installs(name)
            for name, component in components.COMPONENTS.items()
        )

    def make_namespace(self, name: str, security: str = "privileged", *, keep: bool) -> None:
        """Declare a namespace at this Pod Security level, unless it is already declared."""
        if name not in (*self.namespaces, "kube-system"):
            wanted = with_metadata(manifest("v1", "Namespace", name), labels={SECURITY: security})
            self.namespaces[name] = self.add(wanted, keep=keep)
            for needed in admission_objects(self.plan, name, security):
                self.namespaces[name] = self.add(needed)  # whatever follows waits for it too

    def read(self, path: str) -> str:
        """Return the text of a file that the spec names."""
        try:
            return read_text(self.folder / Path(path).expanduser())
        except BadInputError as error:
            raise pulumi.RunError(f"The spec names {path}, which cannot be read: {error}") from None

    def job(
        self, name: str, namespace: str, pod: Manifest, *after: After, reads: object = None
    ) -> Object:
        """Declare a Job that the update waits for, and return it.

        It runs again when it has failed, or when `reads` changes.
        """
        spec = self._job_spec(pod)
        spec["template"]["metadata"] = {"annotations": {"rackwright.io/reads": fingerprint(reads)}}
        wanted = manifest("batch/v1", "Job", name, namespace, spec=spec)
        again = {"pulumi.com/replaceUnready": "true"}
        return self.add(with_metadata(wanted, annotations=again), *after)

    def scheduled(
        self, name: str, namespace: str, cron: str | None, pod: Manifest, *after: After
    ) -> Object:
        """Declare a CronJob and return it. Without `cron`, only a command starts its job."""
        spec = {
            "schedule": cron or "@yearly",
            "suspend": cron is None,
            "timeZone": "Etc/UTC",
            "concurrencyPolicy": "Forbid",
            "successfulJobsHistoryLimit": 1,
            "jobTemplate": {"spec": self._job_spec(pod)},
        }
        return self.add(manifest("batch/v1", "CronJob", name, namespace, spec=spec), *after)

    def _job_spec(self, pod: Manifest) -> Manifest:
        place = {} if "affinity" in pod else components.service_placement(self.plan)
        plain = {"restartPolicy": "Never", "automountServiceAccountToken": False}
        return {"backoffLimit": 1, "template": {"spec": plain | place | pod}}

    def secret(
        self,
        name: str,
        namespace: str,
        data: Mapping[str, pulumi.Input[str]],
        kind: str = "Opaque",
        labels: Mapping[str, str] | None = None,
        *,
        keep: bool = False,
    ) -> Object:
        """Declare a Secret whose data is secret in Pulumi's state too, and return it."""
        # An empty mapping is dropped by the server, and would differ after every refresh.
        hidden = {"stringData": pulumi.Output.secret(dict(data))} if data else {}
        return self.add(
            with_metadata(
                manifest("v1", "Secret", name, namespace, type=kind, **hidden),
                labels=labels or {},
            ),
            keep=keep,
            additional_secret_outputs=["data", "stringData"],
        )

    def account(self, name: str, namespace: str, rules: list[Manifest]) -> Object:
        """Declare a service account that has these rights across the cluster, and return it."""
        role = f"rackwright-{name}"
        subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
        self.bind(
            role,
            None,
            self.add(manifest(f"{RBAC}/v1", "ClusterRole", role, rules=rules)),
            [subject],
        )
        return self.add(manifest("v1", "ServiceAccount", name, namespace))

    def bind(
        self, role: str, namespace: str | None, after: After, subjects: list[Manifest]
    ) -> None:
        """Grant a ClusterRole to the subjects, in one namespace or with None in all."""
        kind = "RoleBinding" if namespace else "ClusterRoleBinding"
        reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
        self.add(
            manifest(f"{RBAC}/v1", kind, role, namespace, roleRef=reference, subjects=subjects),
            after,
        )

    def pods(
        self,
        component: str | None,
        kind: str,
        name: str,
        pod: Manifest,
        *after: After,
        reads: object = None,
        namespace: str | None = None,
        labels: Mapping[str, str] | None = None,
        **spec: object,
    ) -> Object:
        """Declare a DaemonSet, or a Deployment on the services' pool, and return it.

        Its pods restart when `reads` changes.
        """
        if kind == "DaemonSet":
            place: Manifest = {"tolerations": EVERYWHERE}
            spec = {"updateStrategy": {"rollingUpdate": {"maxUnavailable": "10%"}}} | spec
        else:
            place = components.service_placement(self.plan)
        pod = {"automountServiceAccountToken": "serviceAccountName" in pod} | place | pod
        notes = {"annotations": {"rackwright.io/reads": fingerprint(reads)}} if reads else {}
        # The registry would take the variables of a Service called "registry" for settings.
        pod["enableServiceLinks"] = False
        if component:
            self.installed.setdefault(component, pod["containers"][0]["image"])
            pod, namespace = self._overridden(component, pod, _EXPANDED), self.namespace(component)
        template = {"metadata": {"labels": {**app(name), **(labels or {})}, **notes}, "spec": pod}
        spec |= {"selector": {"matchLabels": app(name)}, "template": template}
        return self.add(manifest("apps/v1", kind, name, namespace, spec=spec), *after)

    def release(
        self, component: str, values: Manifest, *after: After, wait: bool = False, **options: Any
    ) -> pulumi.Resource | None:
        """Declare the component's Helm release and return it, or None where the site runs it.

        It waits for the releases of the component's `after`. With `wait`, the update waits until
        its pods are ready, as objects that pass through its webhook need.
        """
        if not self.installs(component):
            return None
        chart, namespace = components.chart_of(self.plan, component), self.namespace(component)
        earlier = map(self.releases.get, components.COMPONENTS[component].after)
        needed = [
            resource for resource in (*after, *earlier, self.namespaces.get(namespace)) if resource
        ]
        placed = placement_values(self.plan, component)
        self.releases[component] = helm.Release(
            component,
            name=chart.name,  # the charts name their Services and webhooks after it
            namespace=namespace,
            values=self._overridden(component, merged(placed, values)),
            skip_await=not wait,
            timeout=900,
            max_history=5,
            opts=pulumi.ResourceOptions(parent=self.parent, depends_on=needed, **options),
            **self._source(chart),
        )
        self.installed[component] = chart.version
        return self.releases[component]

    def _source(self, chart: components.Chart) -> dict[str, Any]:
        repository = chart.repository.rstrip("/")
        if repository.startswith("oci://"):
            return {"chart": f"{repository}/{chart.name}", "version": chart.version}
        if "://" in repository:
            options = helm.RepositoryOptsArgs(repo=repository)
            return {"chart": chart.name, "version": chart.version, "repository_opts": options}
        path = (self.folder / repository).resolve()
        if path.suffix != ".tgz" and not (path / "Chart.yaml").exists():
            path /= f"{chart.name}-{chart.version}.tgz"
        if not path.exists() and not pulumi.runtime.is_dry_run():
            raise pulumi.RunError(f"The chart {path} does not exist.")
        return {"chart": str(path)}

    def values_of(self, component: str, ours: Manifest) -> Manifest:
        """Return a component's values with the site's over them."""
        return self._overridden(component, ours)

    def _overridden(
        self, component: str, ours: Manifest, expanded: tuple[str, ...] = ()
    ) -> Manifest:
        theirs = _with_secrets(components.settings(self.plan, component).values, expanded)
        result: Manifest = merged(merged(ours, site_values(self.plan, component)), theirs)
        return result


def from_environment(name: str) -> str:
    """Return the value of one of the operator's variables. Give it to Pulumi only in a secret."""
    if not os.environ.get(name):
        raise pulumi.RunError(f"The spec needs the variable {name}, which is not set.")
    return os.environ[name]


def _with_secrets(value: Any, expanded: tuple[str, ...], *, escape: bool = False) -> Any:
    """Return the value with each `{secret_env: NAME}` replaced by that variable, as a secret.

    Under the keys in `expanded` it is escaped, so that Kubernetes leaves it as it is.
    """
    if isinstance(value, dict) and list(value) == ["secret_env"]:
        secret = from_environment(str(value["secret_env"]))
        return pulumi.Output.secret(literal(secret) if escape else secret)
    if isinstance(value, dict):
        return {
            key: _with_secrets(item, expanded, escape=escape or key in expanded)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_with_secrets(item, expanded, escape=escape) for item in value]
    return value


def rule(group: str, resources: str, verbs: str) -> Manifest:
    """Return an RBAC rule. Spaces separate the resources, and the verbs."""
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def host_path(name: str, path: str, kind: str | None = None) -> Manifest:
    """Return a pod's volume for a path on its node."""
    return {"name": name, "hostPath": {"path": path, **({"type": kind} if kind else {})}}


def mount(name: str, path: str, **options: object) -> Manifest:
    """Return a container's mount of the volume `name`."""
    return {"name": name, "mountPath": path, **options}


def from_field(name: str, path: str) -> Manifest:
    """Return a container's variable that takes its value from a field of the pod."""
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


UNPRIVILEGED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
