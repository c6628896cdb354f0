"""A cluster's API from the operator's machine, over the official client's connection.

Objects are plain dictionaries and are named by their paths, as in `agent.kube`. So the code that
the fencing controller runs works here too.
"""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

from rackwright.agent.kube import Api, ApiError, Item
from rackwright.core.errors import StepFailedError
from rackwright.core.waiting import FOREVER, is_empty, wait_until
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.ssh import root_shell

_JSON = "application/json"
_TABLE = f"{_JSON};as=Table;g=meta.k8s.io;v=v1"
_METADATA = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_TIMEOUT = urllib3.Timeout(connect=10, read=60)
_NO_READ_TIMEOUT = urllib3.Timeout(connect=10, read=None)
_ROWS = 1000
_FIELD_MANAGER = "kubectl"
"""An apply removes the fields that it omits only if the same manager has set them, and a job may
have been applied with kubectl, from `job print`."""
_RESOURCES = {
    "ConfigMap": ("api/v1", "configmaps"),
    "CronJob": ("apis/batch/v1", "cronjobs"),
    "Deployment": ("apis/apps/v1", "deployments"),
    "Endpoints": ("api/v1", "endpoints"),
    "HorizontalPodAutoscaler": ("apis/autoscaling/v2", "horizontalpodautoscalers"),
    "Job": ("apis/batch/v1", "jobs"),
    "JobSet": ("apis/jobset.x-k8s.io/v1alpha2", "jobsets"),
    "Pod": ("api/v1", "pods"),
    "Secret": ("api/v1", "secrets"),
    "Service": ("api/v1", "services"),
}
_log = logging.getLogger(__name__)


class _Retry(urllib3.Retry):
    """Sends a write again too when a busy server asks for that, since it has not acted on it."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        is_throttled = status_code == 429 and has_retry_after
        return is_throttled or super().is_retry(method, status_code, has_retry_after)


_RETRIES = _Retry(
    10, connect=2, read=2, other=2, redirect=False, backoff_factor=0.5, raise_on_status=False
)


class ClusterApi(Api):
    def __init__(
        self,
        client: Any,
        namespace: str = "default",
        impersonation: Iterable[tuple[str, str]] = (),
    ) -> None:
        self._settings, self._pool = client.configuration, client.rest_client.pool_manager
        self.namespace, self._impersonation = namespace, tuple(impersonation)

    def path(self, kind: str, name: str | None = None) -> str:
        """Return the path of a kind's objects in this client's namespace, or of one of them."""
        prefix, plural = _RESOURCES[kind]
        path = f"/{prefix}/namespaces/{quote(self.namespace, safe='')}/{plural}"
        return path if name is None else f"{path}/{quote(name, safe='')}"

    def custom_path(self, group: str, plural: str) -> str:
        """Return the path of a custom resource here, in the version that the cluster prefers."""
        if not (served := self.find(f"/apis/{group}")):
            raise ApiError(404, f"the cluster has no {plural}.{group}")
        version = served["preferredVersion"]["groupVersion"]
        return f"/apis/{version}/namespaces/{quote(self.namespace, safe='')}/{plural}"

    def send(self, method: str, path: str, body: object, accept: str = _JSON) -> str:
        """Send a request and return the answer's text. Any failure raises `ApiError`."""
        with self._answering():
            answer = self._open(method, path, body, accept)
            text: str = answer.data.decode(errors="replace")
        if not (text.startswith("{") or path.partition("?")[0].endswith("/log")):
            raise ApiError(0, f"{self._settings.host} does not answer as Kubernetes does")
        return text

    def stream_log(self, pod: str, container: str, *, follow: bool) -> Iterator[bytes]:
        """Yield a container's output as it arrives, and with `follow` until the container ends."""
        query = urlencode({"container": container, "follow": str(follow).lower()})
        path = f"{self.path('Pod', pod)}/log?{query}"
        with self._answering(), self._open("GET", path, None, _JSON, _NO_READ_TIMEOUT) as answer:
            yield from answer.stream()

    def _open(
        self, method: str, path: str, body: object, accept: str, timeout: Any = _TIMEOUT
    ) -> Any:
        headers = urllib3.HTTPHeaderDict(self._impersonation)
        headers.update({"Accept": accept, "Content-Type": _content_type(method, path)})
        headers.update(self._authorization())
        answer = self._pool.request(
            method,
            self._settings.host + path,
            body=None if body is None else _encoded(body),
            headers=headers,
            timeout=timeout,
            retries=_RETRIES,
            preload_content=False,
        )
        _log.debug("%s %s%s: %d", method, self._settings.host, path, answer.status)
        if answer.status >= 300:
            message = _message(answer.data.decode(errors="replace"))
            raise ApiError(answer.status, message or f"HTTP status {answer.status}")
        return answer

    def _authorization(self) -> dict[str, str]:
        """Return the login's header, which is asked for each time since a plugin renews tokens."""
        from rackwright.runners import kubeconfig

        try:
            return kubeconfig.authorization(self._settings)
        except kubeconfig.KubeconfigError as error:
            raise ApiError(
                0, f"The login to {self._settings.host} is not usable: {error}"
            ) from None

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.reason if isinstance(error, urllib3.exceptions.MaxRetryError) else error
            raise ApiError(0, f"{self._settings.host} does not answer: {cause}") from None

    def _pages(self, path: str, accept: str, query: dict[str, object]) -> Iterator[Item]:
        query = query | {"limit": _ROWS}
        while True:
            yield (page := json.loads(self.send("GET", f"{path}?{urlencode(query)}", None, accept)))
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    def rows(self, path: str, **query: object) -> Iterator[dict[str, Any]]:
        """Yield the columns of `kubectl get -o wide` by heading, without the objects themselves."""
        for page in self._pages(path, _TABLE, query | {"includeObject": "None"}):
            headings = [column["name"] for column in page["columnDefinitions"]]
            yield from (dict(zip(headings, r["cells"], strict=False)) for r in page["rows"] or ())

    def metadata(self, path: str, **query: object) -> list[Item]:
        """Return the `metadata` of each listed object, without fetching the rest."""
        pages = self._pages(path, _METADATA, query)
        return [item["metadata"] for page in pages for item in page["items"] or ()]

    def objects(self, kind: str, **query: object) -> list[Item]:
        """Return the objects of a kind in the namespace, each with the `kind` that lists omit."""
        return [item | {"kind": kind} for item in self.items(self.path(kind), **query)]

    def create(self, manifest: Item) -> None:
        """Create an object in the namespace. The server refuses a field that it does not know."""
        self.request("POST", self.path(manifest["kind"]), manifest, fieldValidation="Strict")

    def apply(self, manifest: Item, *, dry_run: bool = False) -> None:
        """Apply an object on the server, and take over any field that another manager has set."""
        path = self.path(manifest["kind"], manifest["metadata"]["name"])
        query = {"fieldManager": _FIELD_MANAGER, "force": "true", "fieldValidation": "Strict"}
        self.request("PATCH", path, manifest, **query, **({"dryRun": "All"} if dry_run else {}))

    def remove(self, path: str) -> None:
        """Delete an object and its dependents, if it is there, and do not wait."""
        self._delete(path, {"propagationPolicy": "Background"})

    def delete(
        self,
        paths: Iterable[str],
        *,
        foreground: bool = False,
        dry_run: bool = False,
        timeout: float = FOREVER,
    ) -> None:
        """Delete those of these objects that exist, and wait until they are gone.

        With `foreground`, an object goes only after its dependents, such as a Job after its pods.
        """
        options: Item = {"propagationPolicy": "Foreground" if foreground else "Background"}
        if dry_run:
            options["dryRun"] = ["All"]
        uids = {path: uid for path in paths if (uid := self._delete(path, options))}

        def remaining() -> list[str]:
            # A StatefulSet's pod comes back at once under the same name.
            return [path for path, uid in uids.items() if _uid(self.find(path) or {}) == uid]

        if not dry_run and (
            left := wait_until(remaining, is_empty, timeout=timeout, interval=0.2, max_interval=2)
        ):
            raise StepFailedError(f"These were not gone after {timeout:g} s: {', '.join(left)}")

    def labelled(self, kind: str, selector: str) -> list[str]:
        """Return the paths of the namespace's objects of a kind that match a label selector."""
        listed = self.metadata(self.path(kind), labelSelector=selector)
        return [self.path(kind, metadata["name"]) for metadata in listed]

    def _delete(self, path: str, options: Item) -> str | None:
        """Ask for an object's deletion, and return its UID, or None if there is no such object."""
        try:
            return _uid(self.request("DELETE", path, options))
        except ApiError as error:
            if error.status != 404:
                raise
        return None


def _encoded(body: object) -> bytes:
    """Return JSON that is also YAML, as which the server parses an apply.

    YAML refuses the surrogate pairs that JSON escapes an emoji as, and raw control characters.
    """
    text = json.dumps(body, ensure_ascii=False)
    return re.sub("[\x7f-\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _uid(answer: Item) -> str | None:
    """Return an object's UID. A deletion that is already complete answers with a Status."""
    uid: str | None = answer.get("metadata", {}).get("uid") or answer.get("details", {}).get("uid")
    return uid


def _content_type(method: str, path: str) -> str:
    if method != "PATCH":
        return _JSON
    path, _, query = path.partition("?")
    if "force=true" in query:  # which only an apply may have
        return "application/apply-patch+yaml"
    # A strategic merge keeps the conditions that are the kubelet's.
    return f"application/{'strategic-' if path.endswith('/status') else ''}merge-patch+json"


def _message(text: str) -> str:
    try:
        return str(json.loads(text)["message"])
    except (ValueError, TypeError, KeyError):
        return " ".join(text.split())[:200]


def connect_with(
    path: Path | None, context: str | None = None, namespace: str | None = None
) -> ClusterApi:
    """Return the API that a kubeconfig names. The defaults are kubectl's."""
    from rackwright.runners import kubeconfig  # the official client is slow to import

    try:
        login = kubeconfig.from_file(path, context)
    except kubeconfig.KubeconfigError as error:
        subject = f"{path} is" if path else "There is"
        raise StepFailedError(f"{subject} no usable kubeconfig: {error}") from None
    return ClusterApi(login.client, namespace or login.namespace, login.impersonation)


def connect(project: Project, cluster: ClusterPlan, namespace: str | None = None) -> ClusterApi:
    """Return a cluster's API, by the kubeconfig in the state folder or the one in the spec."""
    path, adopt = project.kubeconfig_of(cluster), cluster.spec.adopt
    if not path.exists():
        raise StepFailedError(f"{path} does not exist, so {cluster.name} cannot be reached.")
    return connect_with(path, adopt.context if adopt else None, namespace)


def connect_or_fetch(project: Project, cluster: ClusterPlan) -> ClusterApi:
    """Return a cluster's API. With no state folder, as in a nightly job, ask a control node."""
    from rackwright.runners import kubeconfig

    path, adopt = project.kubeconfig_of(cluster), cluster.spec.adopt
    try:
        if adopt or path.exists():
            login = kubeconfig.from_file(path, adopt.context if adopt else None)
        else:
            login = kubeconfig.from_text(_administrators_kubeconfig(project, cluster))
    except kubeconfig.KubeconfigError as error:
        raise StepFailedError(f"{cluster.name} has no usable kubeconfig: {error}") from None
    return ClusterApi(login.client, login.namespace, login.impersonation)


def _administrators_kubeconfig(project: Project, cluster: ClusterPlan) -> str:
    failures = []
    for node in (n for n in cluster.control_nodes if n.name in cluster.serving_controls):
        try:
            return root_shell(project, cluster, node.ip)("cat /etc/kubernetes/admin.conf", "")
        except StepFailedError as error:
            failures.append(str(error))
    why = "; ".join(failures) or "none is in service"
    raise StepFailedError(f"no control node of {cluster.name} gives its kubeconfig: {why}")


def unready_nodes(api: ClusterApi, selector: str = "", name: str = "") -> dict[str, str]:
    """Return the status of each Node that is not Ready, among those with these labels or name."""
    return {n: state for n, state in node_states(api, selector, name).items() if state != "Ready"}


def node_states(api: ClusterApi, selector: str = "", name: str = "") -> dict[str, str]:
    """Return the status of each Node with these labels or name, as `kubectl get` words it."""
    named = name and f"metadata.name={name}"
    rows = api.rows("/api/v1/nodes", labelSelector=selector, fieldSelector=named)
    return {row["Name"]: row["Status"].partition(",")[0] for row in rows}
