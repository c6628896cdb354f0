"""Calls the gateway as a tenant does: with the key and the authority of its Secret."""

import http.client
import json
import socket
import ssl
from contextlib import closing


def ask(stack, address, name=None, seconds=10):
    """What `vision`'s model answers, or None if the call fails. `name` is checked in the certificate."""
    secret = stack["Secret", "vision/gateway"]["stringData"]
    tls = ssl.create_default_context(cadata=secret["ca.crt"])
    headers = {"Authorization": f"Bearer {secret['key']}"}
    try:
        with closing(http.client.HTTPConnection(address)) as connection:
            plain = socket.create_connection((address, 443), seconds)
            connection.sock = tls.wrap_socket(plain, server_hostname=name or address)
            connection.request("GET", "/vision/chat/v1/models", headers=headers)
            answer = connection.getresponse()
            return json.load(answer)["path"] if answer.status == 200 else None
    except ssl.SSLCertVerificationError:
        raise
    except OSError:
        return None
