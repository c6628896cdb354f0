"""The little of the Kubernetes API that the agent and the controller need."""

import json
import ssl
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from http.client import HTTPException
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlencode

from rackwright.core.errors import StepFailedError

Item = dict[str, Any]
"""An object's JSON. `fencing.cluster_state` has the typed forms on which decisions are made."""
T = TypeVar("T")
_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
MANAGER = "rackwright-health"
UNREADABLE = "Unreadable"
"""The reason of a HardwareFault that is Unknown because a tool's answer was not understood."""
TIMEOUT, _WATCH_SECONDS = 10, 45


class ApiError(StepFailedError):
    def __init__(self, status: int, message: str) -> None:
        """Keep the HTTP status, which is 0 where there was no answer."""
        super().__init__(message)
        self.status = status


def log(text: str) -> None:
    """Write a line to standard error, which goes to the journal or to the pod's log."""
    sys.stderr.write(f"{text}\n")


@contextmanager
def attempt(what: str) -> Iterator[None]:
    """Log a request that fails and carry on, since the next pass tries again.

    A conflict is not logged: it only means that this pass had an old version.
    """
    try:
        yield
    except ApiError as error:
        if error.status != 409:
            log(f"{what} failed: {error}")


def stamp(seconds: float) -> str:
    """Return seconds since 1970 as a Kubernetes timestamp."""
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(text: str | None) -> float:
    """Return a Kubernetes timestamp as seconds since 1970, or 0 for none."""
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() if text else 0


def pod_path(namespace: str, name: str) -> str:
    """Return the path of a pod on the API server."""
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


def condition(item: Item, kind: str) -> Item:
    """Return the object's condition of this type, or an empty one."""
    return next(
        (c for c in item.get("status", {}).get("conditions") or () if c["type"] == kind), {}
    )


class Api:
    """A client of the API server. A subclass supplies `send`."""

    def send(self, method: str, path: str, body: object) -> str:
        """Make one request with `body` as JSON. Return the answer's text, or raise ApiError."""
        raise NotImplementedError

    def text(self, path: str, **query: object) -> str:
        """Return the answer to a GET as text, as a pod's log is."""
        return self.send("GET", _with_query(path, query), None)

    def request(self, method: str, path: str, body: object = None, **query: object) -> Item:
        """Make one request, and return the answer's JSON. An empty answer gives {}."""
        response: Item = json.loads(self.send(method, _with_query(path, query), body) or "{}")
        return response

    def find(self, path: str) -> Item | None:
        """Return the object at this path, or None if there is none."""
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def put(self, kind: str, name: str, fields: Item, version: str | None = None) -> Item:
        """Create or replace the object, and return it.

        Only `version` is replaced, or any if that is None. An empty one means that there is none.
        """
        whole = fields | {"metadata": {"name": name, "resourceVersion": version or ""}}
        if version or (version is None and self.find(f"{kind}/{name}")):
            return self.request("PUT", f"{kind}/{name}", whole)
        return self.request("POST", kind, whole)

    def pages(self, path: str, **query: object) -> Iterator[Item]:
        """Yield each page of a list, with 250 objects unless the query gives a `limit`."""
        more: dict[str, object] = {}
        while True:
            yield (page := self.request("GET", path, **({"limit": 250} | query | more)))
            if not page["metadata"].get("continue"):
                return
            more = {"continue": page["metadata"]["continue"]}

    def items(self, path: str, **query: object) -> list[Item]:
        """Return the objects on all pages of a list."""
        return [item for page in self.pages(path, **query) for item in page["items"]]


def _with_query(path: str, query: dict[str, object]) -> str:
    return f"{path}?{urlencode(query)}" if query else path


class HttpApi(Api):
    """Reaches the API server over HTTPS.

    The credentials are read for each request, since they are renewed while the program runs.
    """

    def __init__(
        self,
        server: str,
        authority: Path,
        certificate: Path | None = None,
        token: Path | None = None,
    ) -> None:
        self._server, self._authority = server, authority
        self._certificate, self._token = certificate, token

    @classmethod
    def in_pod(cls, host: str, port: str) -> "HttpApi":
        """Return a client that logs in with the pod's service account."""
        host = f"[{host}]" if ":" in host else host
        return cls(f"https://{host}:{port}", _ACCOUNT / "ca.crt", token=_ACCOUNT / "token")

    def _open(self, method: str, path: str, body: object, timeout: float) -> Any:
        context = ssl.create_default_context(cafile=self._authority)
        # Python 3.13 also demands key identifiers, which an old EKS cluster's authority lacks.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self._certificate:
            context.load_cert_chain(self._certificate)
        # A strategic merge keeps the conditions that are the kubelet's.
        patch = "strategic-merge-patch+json" if path.endswith("/status") else "merge-patch+json"
        headers = {"Content-Type": f"application/{patch if method == 'PATCH' else 'json'}"}
        headers["User-Agent"] = MANAGER
        if self._token:
            headers["Authorization"] = f"Bearer {self._token.read_text().strip()}"
        data = None if body is None else json.dumps(body).encode()
        direct = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        request = urllib.request.Request(self._server + path, data, headers, method=method)
        return urllib.request.build_opener(*direct).open(request, timeout=timeout)

    def _lines(self, method: str, path: str, body: object, timeout: float) -> Iterator[bytes]:
        try:
            with self._open(method, path, body, timeout) as response:
                yield from response
        except HTTPError as error:
            with error:
                answer = error.read(500).decode(errors="replace")
            raise ApiError(error.code, f"{method} {path}: {answer}") from None
        except (OSError, HTTPException) as error:
            raise ApiError(0, f"{method} {path}: {error}") from None

    def send(self, method: str, path: str, body: object) -> str:
        return b"".join(self._lines(method, path, body, TIMEOUT)).decode(errors="replace")

    def watch(self, path: str, **query: object) -> Iterator[Item]:
        """Yield the changes to a list, until the server ends the watch after 45 seconds."""
        query |= {"watch": 1, "allowWatchBookmarks": "true", "timeoutSeconds": _WATCH_SECONDS}
        return map(
            json.loads, self._lines("GET", _with_query(path, query), None, _WATCH_SECONDS + 5)
        )


class Informer(Generic[T]):
    """Keeps a copy of one kind of object by watching it, since listing 5,000 nodes is slow."""

    def __init__(self, api: HttpApi, path: str, parse: Callable[[Item], T], **query: str) -> None:
        self._api, self._path, self._parse, self._query = api, path, parse, query
        self._items: dict[str, T] | None = None
        self._lock = threading.Lock()
        threading.Thread(target=self._follow, daemon=True).start()

    def items(self) -> list[T] | None:
        """Return the objects, or None while they are not known to be current."""
        with self._lock:
            return None if self._items is None else list(self._items.values())

    def _follow(self) -> None:
        while True:
            try:
                version = self._list()
                while version:
                    version = self._watch(version)
            except Exception as error:  # a dead thread would leave old objects standing
                absent = isinstance(error, ApiError) and error.status == 404  # no such kind
                if not absent:
                    log(f"following {self._path} failed: {error}")
                self._items = {} if absent else None
                time.sleep(30 if absent else 2)

    def _list(self) -> str:
        items, version = dict[str, T](), ""
        for page in self._api.pages(self._path, **self._query):
            version = page["metadata"]["resourceVersion"]
            items |= {item["metadata"]["uid"]: self._parse(item) for item in page["items"]}
        self._items = items
        return version

    def _watch(self, version: str) -> str:
        for event in self._api.watch(self._path, resourceVersion=version, **self._query):
            if event["type"] == "ERROR":
                time.sleep(1)
                return ""
            metadata = event["object"]["metadata"]
            version = metadata["resourceVersion"]
            with self._lock:
                assert self._items is not None
                if event["type"] == "DELETED":
                    self._items.pop(metadata["uid"], None)
                elif event["type"] != "BOOKMARK":
                    self._items[metadata["uid"]] = self._parse(event["object"])
        return version
