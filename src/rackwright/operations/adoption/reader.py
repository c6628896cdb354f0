"""Read-only access to an adopted cluster's API."""

import json
from collections.abc import Callable
from typing import Any

import urllib3
from kubernetes import client, config

from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.project import Project

Item = dict[str, Any]
_PAGE, _TIMEOUT = 250, (10, 60)
_load: Any = config.load_kube_config


class UnreachableError(StepFailedError):
    """The cluster did not answer at all."""


class Reader:
    def __init__(self, project: Project, cluster: ClusterPlan) -> None:
        assert cluster.spec.adopt
        self._name, path = cluster.name, project.kubeconfig_of(cluster)
        if not path.exists():
            raise UnreachableError(f"{path} does not exist, so {cluster.name} cannot be reached.")
        settings: Any = client.Configuration()
        try:
            _load(str(path), cluster.spec.adopt.context, settings, persist_config=False)
        except Exception as error:  # the loader passes on whatever its parsers raise
            why = error if isinstance(error, config.ConfigException) else "it cannot be parsed"
            raise UnreachableError(f"{path} is no usable kubeconfig: {why}") from None
        settings.retries = 1
        connection = client.ApiClient(settings)
        self._core: Any = client.CoreV1Api(connection)
        self._groups: Any = client.CustomObjectsApi(connection)
        self._version: Any = client.VersionApi(connection)

    def _ask(
        self, what: str, call: Callable[..., Any], *words: str, **query: object
    ) -> Item | None:
        """Return the API's answer, or None for an object or a whole kind that does not exist."""
        try:
            answer = call(*words, **query, _preload_content=False, _request_timeout=_TIMEOUT)
            item: Item = json.loads(answer.data)
        except client.ApiException as error:
            if error.status == 404:
                return None
            failure = StepFailedError if error.status else UnreachableError
            raise failure(f"{self._name}'s {what} cannot be read: {error.reason}") from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            why = getattr(error, "reason", error)
            raise UnreachableError(f"{self._name} cannot be reached: {why}") from None
        return item

    def _pages(self, what: str, call: Callable[..., Any], *words: str) -> list[Item]:
        items: list[Item] = []
        more: dict[str, str] = {}
        while page := self._ask(what, call, *words, limit=_PAGE, **more):
            items += page["items"]
            if not (token := page["metadata"].get("continue")):
                break
            more = {"_continue": token}
        return items

    def version(self) -> str:
        return str((self._ask("version", self._version.get_code) or {}).get("gitVersion", ""))

    def nodes(self) -> list[Item]:
        return self._pages("nodes", self._core.list_node)

    def namespaces(self) -> list[Item]:
        return self._pages("namespaces", self._core.list_namespace)

    def config_map(self, namespace: str, name: str) -> Item | None:
        return self._ask(name, self._core.read_namespaced_config_map, name, namespace)

    def items(self, api: str, plural: str) -> list[Item]:
        """Return those of every namespace. `api` is a group and its version."""
        return self._pages(plural, self._groups.list_cluster_custom_object, *api.split("/"), plural)

    def crd(self, name: str) -> Item | None:
        words = "apiextensions.k8s.io", "v1", "customresourcedefinitions", name
        return self._ask("CRDs", self._groups.get_cluster_custom_object, *words)
