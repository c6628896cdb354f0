"""Asks registries whether they have an image, as a node without a login would."""

import re
import ssl
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import requests

_SECONDS = 10
_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


@dataclass(frozen=True)
class Reference:
    registry: str
    path: str
    version: str
    """A tag or a digest."""

    @classmethod
    def of(cls, image: str) -> "Reference":
        """Parse an image's name, with Docker's defaults for the registry, library and tag."""
        name, _, digest = image.partition("@")
        first, slash, rest = name.partition("/")
        has_host = slash and ("." in first or ":" in first or first == "localhost")
        registry, name = (first, rest) if has_host else ("docker.io", name)
        path, _, tag = name.partition(":")
        library = "library/" if registry == "docker.io" and "/" not in path else ""
        return cls(registry, library + path, digest or tag or "latest")


class Answer(NamedTuple):
    status: Literal["found", "missing", "denied", "unknown"]
    """The large registries deny a repository that does not exist, as they do a private one."""
    reason: str = ""


class Registries:
    """Each question is asked once, and a registry that does not answer is not asked again."""

    def __init__(self) -> None:
        self._silent: dict[str, Answer] = {}
        self.ask = cache(self._ask)

    def _ask(self, source: str, image: Reference) -> Answer:
        """Return whether `source`, the URL of a registry or of a mirror, has the image."""
        if source in self._silent:
            return self._silent[source]
        try:
            code = _status(source, image)
        except requests.RequestException as error:
            untrusted = isinstance(error, requests.exceptions.SSLError)
            fault = "has no certificate that is trusted here" if untrusted else "does not answer"
            return self._silent.setdefault(source, Answer("unknown", f"{source} {fault}"))
        if code == requests.codes.ok:
            return Answer("found")
        if code == requests.codes.not_found:
            return Answer("missing", f"is not at {source}")
        if code in (requests.codes.unauthorized, requests.codes.forbidden):
            return Answer("denied", f"is not at {source}, or needs a login there")
        return Answer("unknown", f"{source} answers with status {code}")


def _status(source: str, image: Reference) -> int:
    """Return the HTTP status of the image's manifest.

    The URL is the one that containerd makes of a host in its `hosts.toml`.
    """
    base = source.rstrip("/").removesuffix("/v2")
    url = f"{base}/v2/{image.path}/manifests/{image.version}"
    is_mirror = urlsplit(source).netloc not in (image.registry, f"registry-1.{image.registry}")
    trusted = ssl.get_default_verify_paths()
    with requests.Session() as session:
        session.verify = trusted.cafile or trusted.capath or True  # the system's, as on a node
        session.auth = lambda request: request  # a node has no .netrc

        def head(**headers: str) -> requests.Response:
            return session.head(
                url,
                params={"ns": image.registry} if is_mirror else None,
                headers={"Accept": ", ".join(_MANIFESTS), **headers},
                allow_redirects=True,
                timeout=_SECONDS,
            )

        answer = head()
        scheme, _, rest = answer.headers.get("WWW-Authenticate", "").partition(" ")
        challenge = dict(re.findall(r'(\w+)="([^"]*)"', rest))
        is_asked = answer.status_code == requests.codes.unauthorized and scheme.lower() == "bearer"
        if not (is_asked and "realm" in challenge):
            return answer.status_code
        wanted = {"service": challenge.get("service"), "scope": f"repository:{image.path}:pull"}
        granted = session.get(challenge["realm"], params=wanted, timeout=_SECONDS)
        if not granted.ok:
            return granted.status_code
        body = granted.json()
        token = isinstance(body, dict) and (body.get("token") or body.get("access_token"))
        return head(Authorization=f"Bearer {token}").status_code
