"""Read-only access to an adopted cluster's API."""

from collections.abc import Iterator
from contextlib import contextmanager

from rackwright.agent.kube import ApiError, Item
from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.cluster_api import connect


class UnreachableError(StepFailedError):
    """The cluster did not answer at all."""


class Reader:
    """An object that does not exist is read as None, and a kind that does not as an empty list."""

    def __init__(self, project: Project, cluster: ClusterPlan) -> None:
        self._name = cluster.name
        try:
            self._api = connect(project, cluster)
        except StepFailedError as error:
            raise UnreachableError(str(error)) from None

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if not error.status:
                raise UnreachableError(f"{self._name} cannot be reached: {error}") from None
            if error.status != 404:
                raise StepFailedError(f"{self._name}'s {what} cannot be read: {error}") from None

    def _find(self, what: str, path: str) -> Item | None:
        with self._reading(what):
            return self._api.find(path)
        return None

    def _list(self, prefix: str, plural: str) -> list[Item]:
        with self._reading(plural):
            return self._api.items(f"{prefix}/{plural}")
        return []

    def version(self) -> str:
        """Return the API server's version, with any suffix that its distribution adds."""
        return str((self._find("version", "/version") or {}).get("gitVersion", ""))

    def nodes(self) -> list[Item]:
        return self._list("/api/v1", "nodes")

    def namespaces(self) -> list[Item]:
        return self._list("/api/v1", "namespaces")

    def config_map(self, namespace: str, name: str) -> Item | None:
        return self._find(name, f"/api/v1/namespaces/{namespace}/configmaps/{name}")

    def items(self, api: str, plural: str) -> list[Item]:
        """Return the objects of a kind in every namespace. `api` is a group and its version."""
        return self._list(f"/apis/{api}", plural)

    def crd(self, name: str) -> Item | None:
        return self._find("CRDs", f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")
