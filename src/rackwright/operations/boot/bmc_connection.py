"""sushy's connection to one BMC: verified TLS, no other host, and errors in an operator's words."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from sushy import exceptions
from sushy.connector import Connector

from rackwright.core.errors import StepFailedError

Document = dict[str, Any]
READ_SECONDS = 60.0
RETRY_SECONDS = 1.0


class RefusedError(StepFailedError):
    """The BMC understood the request, and answered with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def link(document: Document, *keys: str) -> str | None:
    """Return the path of the resource that `keys` lead to."""
    for key in keys:
        document = document.get(key) or {}
    return document.get("@odata.id")


def links(document: Document, *keys: str) -> list[str]:
    """Return the paths of the resources in the list that `keys` lead to."""
    for key in keys[:-1]:
        document = document.get(key) or {}
    return [member["@odata.id"] for member in document.get(keys[-1]) or ()]


class Connection:
    def __init__(
        self,
        address: str,
        port: int,
        user: str,
        password: str,
        *,
        ca: str | None = None,
        fingerprint: str | None = None,
    ) -> None:
        self.address, self._password = address, password
        trust: dict[str, Any] = {"ca_certs": ca}
        if fingerprint:  # the pin takes the place of the chain and the name
            trust = {"cert_reqs": "CERT_NONE", "assert_fingerprint": fingerprint}
        # sushy closes each connection after one request, because iLO resets a reused one.
        self.connector = Connector(
            f"https://{address}:{port}",
            response_callback=_take_etag_from_body,
            server_side_retries=3,
            server_side_retries_delay=RETRY_SECONDS,
            default_request_timeout=READ_SECONDS,
            connect_timeout=10,
        )
        # A BMC has few sessions to give, and an interrupted run would leave one open.
        self.connector.set_http_basic_auth(user.encode(), os.fsencode(password))
        session = self.connector._session  # sushy has no other way to take a transport
        session.trust_env = False
        transport = _OneHost(urllib3.HTTPSConnectionPool(address, port, **trust))
        for scheme in ("https://", "http://"):
            session.mount(scheme, transport)

    def failure(self, predicate: str) -> StepFailedError:
        """Return an error whose sentence starts with this BMC and ends with `predicate`."""
        return StepFailedError(f"the BMC at {self.address} {predicate}")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn whatever goes wrong in a call of sushy into a `StepFailedError`."""
        try:
            yield
        except exceptions.HTTPError as error:
            raise self._refusal(error) from None
        except exceptions.ConnectionError as error:
            if isinstance(error.__context__, requests.exceptions.SSLError):
                raise self.failure(
                    f"is not trusted: {_root_cause(error)}. "
                    "Give 'access.bmc.ca', or the node's 'bmc_fingerprint'."
                ) from None
            if isinstance(error.__context__, _FinalError):
                raise self.failure(str(error.__context__)) from None
            raise self.failure(f"does not answer: {_root_cause(error)}") from None
        except exceptions.SushyError as error:
            raise self.failure(f"cannot do that: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self.failure(f"does not speak Redfish ({type(error).__name__})") from None

    def _refusal(self, error: Any) -> RefusedError:
        if error.status_code == HTTPStatus.UNAUTHORIZED:
            return RefusedError(f"the BMC at {self.address}: the login was refused", 401)
        # sushy's text begins with the method and the URL, or for a 404 with the URL alone.
        url = next((word for word in str(error).split() if word.startswith("https://")), "")
        details = error.extended_info if isinstance(error.extended_info, list) else []
        reason = next((d["Message"] for d in details if "Message" in d), error.detail)
        message = str(reason or "no reason given").replace(self._password, "***")
        return RefusedError(
            f"the BMC at {self.address}: {urlsplit(url).path}: {error.status_code}: {message}",
            error.status_code,
        )

    def get(self, path: str) -> Document:
        with self.explained():
            return dict(self.connector.get(path).json())

    def find(self, path: str | None) -> Document:
        """Return a resource, or an empty one if the BMC has none at this path."""
        try:
            return self.get(path) if path else {}
        except RefusedError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return {}

    def members(self, path: str | None) -> dict[str, Document]:
        """Return the resources of a collection, by path."""
        return {member: self.get(member) for member in links(self.find(path), "Members")}

    def patch(self, path: str, change: Document) -> None:
        """Change a resource, sending its current ETag, which some BMCs demand."""
        with self.explained():
            etag = self.connector.get(path).headers.get("ETag")
            try:
                self.connector.patch(path, data=change, etag=etag)
            except exceptions.HTTPError as error:
                if etag or error.status_code != HTTPStatus.PRECONDITION_REQUIRED:
                    raise
                # A DGX shows no tag on its baseboard's resources. NVIDIA's client sends this one.
                self.connector.patch(path, data=change, etag="*")

    def post(self, path: str, body: Document) -> None:
        with self.explained():
            self.connector.post(path, data=body)


class _FinalError(requests.RequestException):
    """A failure after which sushy must not send the request again."""


class _OneHost(HTTPAdapter):
    """Sends through one verified pool, so no link or redirect can take the password elsewhere."""

    def __init__(self, pool: urllib3.HTTPSConnectionPool) -> None:
        super().__init__()
        self._pool = pool

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> urllib3.HTTPSConnectionPool:
        return self._pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Keep the pool's trust, which requests would replace with its own bundle."""

    def send(
        self, request: requests.PreparedRequest, *args: Any, **options: Any
    ) -> requests.Response:
        url = urlsplit(str(request.url))
        if (url.scheme, url.hostname, url.port or 443) != (
            "https",
            self._pool.host,
            self._pool.port,
        ):
            raise _FinalError(f"points to {url.scheme}://{url.netloc}, which was not followed")
        try:
            answer = super().send(request, *args, **options)
        except requests.exceptions.SSLError as error:
            if isinstance(_root_cause(error), ssl.SSLEOFError):  # a hang-up says nothing of trust
                raise requests.ConnectionError from error
            raise
        except requests.ReadTimeout:
            if request.method == "POST":  # a second restart would use up the one network boot
                raise _FinalError(f"did not confirm {url.path}, and may have done it") from None
            raise
        if request.method != "GET" and answer.status_code in (301, 302, 303):
            # requests would follow with a GET, and the change would seem to have been made.
            raise _FinalError(f"redirects a change of {url.path}")
        return answer


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _take_etag_from_body(answer: requests.Response) -> None:
    """Copy a body's ETag into the header, since sushy reads only the header.

    NVIDIA's client sends a DGX the tag from the body.
    """
    with suppress(ValueError, LookupError, TypeError):
        answer.headers.setdefault("ETag", answer.json()["@odata.etag"])
