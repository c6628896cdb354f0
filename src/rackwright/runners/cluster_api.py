"""A cluster's API through the login of a kubeconfig, with listings that stay small."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import urllib3
import yaml
from kubernetes import config

from rackwright.agent.kube import Api, ApiError
from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.ssh import root_shell

_JSON = "application/json"
_TABLE = f"{_JSON};as=Table;g=meta.k8s.io;v=v1"
_TIMEOUT = urllib3.Timeout(connect=10, read=60)
_RETRIES = urllib3.Retry(2, redirect=False, backoff_factor=0.5, raise_on_status=False)
_ROWS = 1000
_kubeconfig: Any = config


class ClusterApi(Api):
    def __init__(self, client: Any) -> None:
        self._settings, self._pool = client.configuration, client.rest_client.pool_manager

    def send(self, method: str, path: str, body: object, accept: str = _JSON) -> str:
        content = "application/merge-patch+json" if method == "PATCH" else _JSON
        headers = {"Accept": accept, "Content-Type": content}
        # Asked each time, since a cloud's login plugin renews its token.
        headers |= {own["key"]: own["value"] for own in self._settings.auth_settings().values()}
        try:
            answer = self._pool.request(
                *(method, self._settings.host + path),
                body=None if body is None else json.dumps(body),
                headers=headers,
                timeout=_TIMEOUT,
                retries=_RETRIES,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = getattr(error, "reason", error)
            raise ApiError(0, f"{self._settings.host} does not answer: {cause}") from None
        text: str = answer.data.decode(errors="replace")
        if answer.status >= 300:
            raise ApiError(answer.status, _message(text) or f"HTTP status {answer.status}")
        if not text.startswith("{"):
            raise ApiError(0, f"{self._settings.host} does not answer as Kubernetes does")
        return text

    def rows(self, path: str, **query: object) -> Iterator[dict[str, Any]]:
        """Yield the columns of `kubectl get -o wide` by heading, without the objects themselves."""
        query |= {"includeObject": "None", "limit": _ROWS}
        while True:
            page = json.loads(self.send("GET", f"{path}?{urlencode(query)}", None, _TABLE))
            headings = [column["name"] for column in page["columnDefinitions"]]
            yield from (dict(zip(headings, r["cells"], strict=False)) for r in page["rows"] or ())
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    def remove(self, path: str) -> None:
        """Delete an object and its dependents, if it is there."""
        try:
            self.request("DELETE", path, {"propagationPolicy": "Background"})
        except ApiError as error:
            if error.status != 404:
                raise


def _message(text: str) -> str:
    try:
        return str(json.loads(text)["message"])
    except (ValueError, TypeError, KeyError):
        return " ".join(text.split())[:200]


def connect(project: Project, cluster: ClusterPlan) -> ClusterApi:
    """Without the state folder, as in a nightly job, a control node gives the kubeconfig."""
    path, adopt = project.kubeconfig_of(cluster), cluster.spec.adopt
    try:
        if adopt or path.exists():
            context = adopt.context if adopt else None
            return ClusterApi(_kubeconfig.new_client_from_config(str(path), context, False))
        own = yaml.safe_load(_administrators_kubeconfig(project, cluster))
        return ClusterApi(_kubeconfig.new_client_from_config_dict(own, persist_config=False))
    except config.ConfigException as error:
        raise StepFailedError(f"{cluster.name} has no usable kubeconfig: {error}") from None
    except (yaml.YAMLError, OSError, TypeError, ValueError):  # the error could quote a key
        raise StepFailedError(f"{cluster.name} has no usable kubeconfig") from None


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
    return {n: said for n, said in node_states(api, selector, name).items() if said != "Ready"}


def node_states(api: ClusterApi, selector: str = "", name: str = "") -> dict[str, str]:
    named = name and f"metadata.name={name}"
    rows = api.rows("/api/v1/nodes", labelSelector=selector, fieldSelector=named)
    return {row["Name"]: row["Status"].partition(",")[0] for row in rows}
