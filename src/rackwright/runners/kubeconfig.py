"""Logs the official Kubernetes client in from a kubeconfig, as kubectl would.

The client's own loader differs from kubectl's in ways that change who acts on which cluster: it
ignores a user's `as`, and of several files it takes the last `current-context` and not the first.
It also chooses proxies by other rules, and goes on anonymously when a login plugin fails.
"""

import os
import re
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import requests
import urllib3
import yaml
from kubernetes import client
from kubernetes.config import ConfigException, incluster_config, kube_config

from rackwright.core.errors import StepFailedError

_POD_NAMESPACE = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
# These have no type annotations.
_loaders: Any = kube_config
_in_pod: Any = incluster_config
_LOADING = threading.Lock()
"""The loader shares its temporary files of keys between threads, and does not guard them."""
_KEEPALIVE_SECONDS = 30
"""As kubectl's. Without probes, a load balancer would cut a followed log that has gone quiet."""


class KubeconfigError(StepFailedError):
    """A kubeconfig is missing, cannot be read, or lacks the context."""


@dataclass(frozen=True)
class Login:
    client: Any
    namespace: str = "default"
    impersonation: tuple[tuple[str, str], ...] = ()
    """The headers for the user's `as`, `as-uid`, `as-groups` and `as-user-extra`."""


class _Loader(_loaders.KubeConfigLoader):  # type: ignore[misc]
    """The client's loader, mended where kubectl's would refuse to go on."""

    def _load_from_exec_plugin(self) -> bool:
        if super()._load_from_exec_plugin():
            return True
        has_certificate = any(key.startswith("client-certificate") for key in self._user.value)
        if self._user.safe_get("exec") and not has_certificate:  # the client has logged the cause
            raise KubeconfigError(f"its login plugin {self._user['exec']['command']} failed")
        return False

    def _refresh_oidc(self, provider: Any) -> None:
        # Given no authority, the client would let any server say where the refresh token goes.
        config, key = provider["config"].value, "idp-certificate-authority"
        lacks_authority = key not in config
        trusted = ssl.get_default_verify_paths().cafile or requests.utils.DEFAULT_CA_BUNDLE_PATH
        config.setdefault(key, trusted)
        try:
            super()._refresh_oidc(provider)
        except ConfigException:
            raise
        except Exception as error:  # three libraries' errors, whose text could quote a token
            cause = getattr(error, "reason", None) or error
            raise KubeconfigError(
                f"its OIDC issuer gave no token ({type(cause).__name__})"
            ) from None
        finally:
            if lacks_authority:
                del config[key]


def from_file(path: Path | None, context: str | None) -> Login:
    """Log in from this file, or else from $KUBECONFIG, ~/.kube/config or the pod's account."""
    with _reading():
        listed = str(path or os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
        files = _loaders.KubeConfigMerger(os.pathsep.join(n for n in listed if not _is_empty(n)))
        if files.config is None:
            if path or context or "KUBERNETES_SERVICE_HOST" not in os.environ:
                raise KubeconfigError("no file was found")
            settings = client.Configuration()
            _in_pod.load_incluster_config(settings)
            return Login(_client(settings), _POD_NAMESPACE.read_text().strip())
        current = (file.get("current-context") for file in files.config_files.values())
        # A login that is renewed is saved, since its old refresh token may no longer work.
        loader = _Loader(
            files.config,
            context or next(filter(None, current), None),
            config_base_path=None,
            config_persister=files.save_changes,
        )
        return _log_in(loader, [user.value for user in files.config.value["users"]])


def from_text(text: str) -> Login:
    """Log in from the content of a kubeconfig."""
    with _reading():
        config = yaml.safe_load(text)
        return _log_in(_Loader(config), config["users"])


def authorization(settings: Any) -> dict[str, str]:
    """Return the header that logs a request in, after renewing a token that is about to expire."""
    with _reading():
        # A token's file usually ends with a newline.
        headers = {auth["key"]: auth["value"].strip() for auth in settings.auth_settings().values()}
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise KubeconfigError("its token is not one line of text")  # http.client would quote it
    return headers


def _is_empty(name: str) -> bool:
    path = Path(os.path.expanduser(name))
    return path.is_file() and not path.stat().st_size


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with _LOADING:
            yield
    except ConfigException as error:
        # The loader names an entry by its whole content, in braces, with any token or key in it.
        raise KubeconfigError(re.sub(r"(?s)\{.*\}", "...", str(error))) from None
    except PermissionError as error:
        raise KubeconfigError(f"{error.filename} cannot be read: {error.strerror}") from None
    except (yaml.YAMLError, OSError, AttributeError, LookupError, TypeError, ValueError):
        raise KubeconfigError("it cannot be parsed") from None  # the error could quote a key


def _log_in(loader: Any, users: list[dict[str, Any]]) -> Login:
    settings = client.Configuration()
    loader.load_and_set(settings)
    context = loader.current_context["context"]
    user = next((entry["user"] for entry in users if entry["name"] == context.get("user")), None)
    namespace = context.get("namespace") or "default"
    proxy = loader._cluster.safe_get("proxy-url")  # which older clients do not read
    return Login(_client(settings, proxy), namespace, tuple(_impersonation(user or {})))


def _impersonation(user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if user.get("as"):
        yield "Impersonate-User", user["as"]
    if user.get("as-uid"):
        yield "Impersonate-Uid", user["as-uid"]
    for group in user.get("as-groups") or ():
        yield "Impersonate-Group", group
    for key, values in (user.get("as-user-extra") or {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)


def _environment_proxy(server: str) -> str | None:
    """Return the environment's proxy. Like kubectl, ignore ALL_PROXY and use none for loopback."""
    url = urlsplit(server)
    with suppress(ValueError):
        if url.hostname == "localhost" or ip_address(str(url.hostname)).is_loopback:
            return None
    proxy = requests.utils.get_environ_proxies(server).get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _use_proxy(settings: Any, proxy: str | None) -> None:
    # A kubeconfig's own proxy holds whatever NO_PROXY says, and SOCKS resolves the server's name.
    settings.proxy, settings.no_proxy = proxy and proxy.replace("socks5://", "socks5h://"), ""
    url = urlsplit(proxy or "")
    if url.username and url.scheme.startswith("http"):  # urllib3 does not send the URL's login
        login = unquote(f"{url.username}:{url.password or ''}")
        settings.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)


def _socket_options() -> list[tuple[int, int, int | bytes]]:
    idle = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", 0)  # macOS's
    return [
        (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
        (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
        (socket.IPPROTO_TCP, idle, _KEEPALIVE_SECONDS),
        (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, _KEEPALIVE_SECONDS),
    ]


def _client(settings: Any, proxy: str | None = None) -> Any:
    _use_proxy(settings, proxy or _environment_proxy(settings.host))
    try:
        connection: Any = client.ApiClient(settings)
    except ImportError:
        raise KubeconfigError("its SOCKS proxy needs a package: pip install pysocks") from None
    pool_options = connection.rest_client.pool_manager.connection_pool_kw
    pool_options["socket_options"] = _socket_options()
    if settings.host.startswith("https:") and settings.verify_ssl:
        context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        # Python 3.13 also demands key identifiers, which an old EKS cluster's authority lacks.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # The kubeconfig's authority may be an intermediate one.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
        pool_options.update(ssl_context=context, ca_certs=None, cert_file=None, key_file=None)
    return connection
