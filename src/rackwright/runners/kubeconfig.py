"""Logs the official Kubernetes client in from a kubeconfig, as kubectl would.

The client's own loader differs from kubectl's in ways that change who acts on which cluster: it
ignores a user's `as`, and of several files it takes the last `current-context` and not the first.
"""

import os
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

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


class KubeconfigError(StepFailedError):
    """A kubeconfig is missing, cannot be read, or lacks the context."""


@dataclass(frozen=True)
class Login:
    client: Any
    namespace: str = "default"
    impersonation: tuple[tuple[str, str], ...] = ()
    """The headers for the user's `as`, `as-uid`, `as-groups` and `as-user-extra`."""


def from_file(path: Path | None, context: str | None) -> Login:
    """Log in from this file, or else from $KUBECONFIG, ~/.kube/config or the pod's account."""
    with _reading():
        files = _loaders.KubeConfigMerger(
            str(path or os.environ.get("KUBECONFIG") or "~/.kube/config")
        )
        if files.config is None:
            if path or context or "KUBERNETES_SERVICE_HOST" not in os.environ:
                raise KubeconfigError("no file was found")
            settings = client.Configuration()
            _in_pod.load_incluster_config(settings)
            return Login(_client(settings), _POD_NAMESPACE.read_text().strip())
        current = (file.get("current-context") for file in files.config_files.values())
        # A login that is renewed is saved, since its old refresh token may no longer work.
        loader = _loaders.KubeConfigLoader(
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
        return _log_in(_loaders.KubeConfigLoader(config), config["users"])


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with _LOADING:
            yield
    except ConfigException as error:
        raise KubeconfigError(str(error)) from None
    except (yaml.YAMLError, OSError, AttributeError, LookupError, TypeError, ValueError):
        raise KubeconfigError("it cannot be parsed") from None  # the error could quote a key


def _log_in(loader: Any, users: list[dict[str, Any]]) -> Login:
    settings = client.Configuration()
    loader.load_and_set(settings)
    context = loader.current_context["context"]
    user = next((entry["user"] for entry in users if entry["name"] == context.get("user")), None)
    namespace = context.get("namespace") or "default"
    return Login(_client(settings), namespace, tuple(_impersonation(user or {})))


def _impersonation(user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if user.get("as"):
        yield "Impersonate-User", user["as"]
    if user.get("as-uid"):
        yield "Impersonate-Uid", user["as-uid"]
    for group in user.get("as-groups") or ():
        yield "Impersonate-Group", group
    for key, values in (user.get("as-user-extra") or {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)


def _client(settings: Any) -> Any:
    connection: Any = client.ApiClient(settings)
    if settings.host.startswith("https:") and settings.verify_ssl:
        context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        # Python 3.13 also demands key identifiers, which an old EKS cluster's authority lacks.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # The kubeconfig's authority may be an intermediate one.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
        connection.rest_client.pool_manager.connection_pool_kw.update(
            ssl_context=context, ca_certs=None, cert_file=None, key_file=None
        )
    return connection
