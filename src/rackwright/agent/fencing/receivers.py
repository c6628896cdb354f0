"""Posts messages to Feishu, Slack or a webhook."""

import base64
import hashlib
import hmac
import json
import ssl
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from typing import TypedDict
from urllib.error import HTTPError

from rackwright.agent.fencing.settings import Receiver
from rackwright.agent.kube import TIMEOUT, Item

MOST_BYTES = 12_000
"""The most bytes of events in one message. Feishu takes 20 kB."""


class Notice(TypedDict):
    """An event as it is stored in the outbox, and as a webhook gets it."""

    id: str
    time: str
    cluster: str
    event: str
    subject: str
    text: str


class UndeliveredError(Exception):
    """A receiver has not accepted a message. The error never quotes the secret URL."""

    def __init__(self, why: str, wait: float = 0) -> None:
        super().__init__(why)
        self.wait = wait


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """Refuses redirects. urllib would follow one with a GET, and take the answer for success."""

    def redirect_request(self, *_: object) -> None:
        return None


def feishu_signature(timestamp: int, secret: str) -> str:
    """Return the signature that a Feishu bot requires on a message sent at this time."""
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()


def request_for(
    receiver: Receiver, events: Sequence[Notice], now: int
) -> tuple[bytes, dict[str, str]]:
    """Return the body and the headers of a message.

    A chat must not take what a job or a kernel has said for a mention or a link.
    """
    secret = receiver.secret or ""
    text, headers = "\n".join(f"[{e['cluster']}] {e['text']}" for e in events), {}
    body: Item = {"events": list(events)}
    if receiver.type == "slack":
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        body = {"text": text, "mrkdwn": False}
    if receiver.type == "feishu":
        body = {"msg_type": "text", "content": {"text": text.replace("<", "\uff1c")}}
        body |= {"timestamp": str(now), "sign": feishu_signature(now, secret)}
    data = json.dumps(body).encode()
    if receiver.type == "webhook":
        digest = hmac.new(secret.encode(), b"%d.%s" % (now, data), hashlib.sha256)
        headers["X-Rackwright-Timestamp"] = str(now)
        headers["X-Rackwright-Signature"] = f"sha256={digest.hexdigest()}"
    return data, headers | {"Content-Type": "application/json"}


def deliver(receiver: Receiver, events: Sequence[Notice], now: float) -> None:
    """Post the events as one message, and raise UndeliveredError unless it is accepted."""
    try:
        context = ssl.create_default_context(cadata=receiver.ca)
        opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=context), _NoRedirect
        )
        request = urllib.request.Request(receiver.url, *request_for(receiver, events, int(now)))
        with opener.open(request, timeout=TIMEOUT) as response:
            answer = response.read(10_000)
        code = json.loads(answer)["code"] if receiver.type == "feishu" else 0
    except HTTPError as error:
        with error:
            wait = error.headers.get("Retry-After", "")
        raise UndeliveredError(f"HTTP {error.code}", int(wait) if wait.isdigit() else 0) from None
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        cause = getattr(error, "reason", None)
        raise UndeliveredError(
            str(cause) if isinstance(cause, OSError) else type(error).__name__
        ) from None
    if code:  # Feishu refuses with HTTP 200
        raise UndeliveredError(f"Feishu's code {code}")
