"""Powers a node off through Redfish, once its BMC has shown that it is that node's.

`rackwright power` does the same with sushy, which the controller's bare Python does not have.
"""

import base64
import hashlib
import json
import re
import ssl
import uuid
from collections.abc import Callable, Iterable, Mapping
from http.client import HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from rackwright.agent.fencing.cluster_state import Node
from rackwright.agent.fencing.settings import BmcLogin
from rackwright.agent.kube import Item
from rackwright.core import labels

_SYSTEMS, _TIMEOUT, _MOST_BYTES = "/redfish/v1/Systems", 30, 1 << 20
_UNSET_UUIDS = (
    uuid.UUID(int=0),
    uuid.UUID(int=2**128 - 1),
    uuid.UUID("03000200-0400-0500-0006-000700080009"),  # what AMI's firmware is delivered with
)


class BmcError(Exception):
    """A BMC cannot be used. The message completes a sentence that starts with "its BMC".

    The message quotes nothing that the BMC has sent.
    """

    def __init__(self, predicate: str, status: int = 0) -> None:
        super().__init__(predicate)
        self.status = status


def _uuid(text: object) -> uuid.UUID | None:
    """Return one value for both orders of the first three fields, on which firmwares disagree."""
    try:
        read = uuid.UUID(str(text))
    except ValueError:
        return None
    orders = read, uuid.UUID(bytes_le=read.bytes)
    return None if any(order in _UNSET_UUIDS for order in orders) else min(orders)


def _serial_digest(serial: object) -> str:
    digest = hashlib.sha256(str(serial).strip().lower().encode())
    return digest.hexdigest()[: labels.LONGEST_VALUE]


def unique_uuid(node: Node, nodes: Iterable[Node]) -> str | None:
    """Return the node's system UUID, unless others have it too, so that it names no machine."""
    owners = sum(other.system_uuid == node.system_uuid for other in nodes)
    return None if owners > 1 else node.system_uuid


class Bmc:
    def __init__(
        self, login: BmcLogin, node_labels: Mapping[str, str], system_uuid: str | None
    ) -> None:
        """Take the BMC's address from the node's labels.

        The labels and the UUID also say which of the BMC's systems is the node.
        """
        self._login, self._address = login, node_labels[labels.BMC]
        self._pin = node_labels.get(labels.BMC_FINGERPRINT)
        self._serial = node_labels.get(labels.SERIAL)
        self._uuid = _uuid(system_uuid)

    def is_off(self, may_power_off: Callable[[], bool] = lambda: False) -> bool:
        """Return whether the BMC shows the node as off.

        If the node is on and `may_power_off` agrees, ask the BMC to force it off. The result is
        then still False, since a request that the BMC accepts is no proof.
        """
        try:
            system = self._own_system()
            if system.get("PowerState") == "Off":
                return True
            target = system["Actions"]["#ComputerSystem.Reset"]["target"]
        except (LookupError, TypeError, AttributeError, ValueError):
            raise BmcError("does not speak Redfish") from None
        if may_power_off():
            self._request("POST", str(target), {"ResetType": "ForceOff"})
        return False

    def _own_system(self) -> Item:
        """Return the node's system. A GPU baseboard is often listed too, but boots nothing."""
        refusal = BmcError("lists no system that boots")
        for member in json.loads(self._request("GET", _SYSTEMS))["Members"]:
            try:
                system: Item = json.loads(self._request("GET", member["@odata.id"]))
            except BmcError as error:  # a baseboard that has hung, or has no power, is no obstacle
                if error.status < 404:
                    raise
                refusal = error
                continue
            if "Boot" not in system:
                continue
            agreements = self._agreements(system)
            if agreements and all(agreements.values()):
                return system
            differing = " and ".join(name for name, agrees in agreements.items() if not agrees)
            refusal = BmcError(
                f"shows another machine's {differing}"
                if agreements
                else "shows neither a UUID nor a serial number that is known to be the node's"
            )
        raise refusal

    def _agreements(self, system: Item) -> dict[str, bool]:
        """Compare each identifier that both the Node and the BMC have."""
        agreements = {}
        if self._uuid and (shown := _uuid(system.get("UUID"))):
            agreements["UUID"] = shown == self._uuid
        serials = [system[key] for key in ("SerialNumber", "SKU") if system.get(key)]
        if self._serial and serials:
            agreements["serial number"] = self._serial in map(_serial_digest, serials)
        return agreements

    def _request(self, method: str, path: str, body: Item | None = None, hops: int = 2) -> bytes:
        """Send only to the BMC's own address, and on a new connection: iLO resets a reused one."""
        if not re.fullmatch(r"/(?!/)[!-~]*", path):
            raise BmcError("points to another server, which was not followed")
        login = f"{self._login.user}:{self._login.password}".encode(errors="surrogateescape")
        headers = {"Authorization": f"Basic {base64.b64encode(login).decode()}"}
        headers |= {"Accept": "application/json", "OData-Version": "4.0", "Connection": "close"}
        headers |= {"Content-Type": "application/json"} if body else {}
        connection = HTTPSConnection(
            self._address, self._login.port, timeout=_TIMEOUT, context=self._trust()
        )
        try:
            connection.connect()
            certificate = connection.sock.getpeercert(binary_form=True) or b""
            digest = hashlib.sha256(certificate).hexdigest()
            if self._pin and digest[: labels.LONGEST_VALUE] != self._pin:
                raise BmcError("is not trusted: its certificate is not the pinned one")
            connection.request(method, path, json.dumps(body) if body else None, headers)
            with connection.getresponse() as answer:
                content = answer.read(_MOST_BYTES)
        except ssl.SSLCertVerificationError as error:
            raise BmcError(f"is not trusted: {error.verify_message}") from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise BmcError(f"does not answer: {cause}") from None
        finally:
            connection.close()
        moved = urlsplit(answer.headers.get("Location", ""))
        is_own = moved.hostname in (None, self._address)
        if answer.status in (307, 308) and is_own and hops:  # iLO adds a slash to each path
            return self._request(method, moved.path, body, hops - 1)
        if answer.status == 401:
            raise BmcError("refuses the login", answer.status)
        if answer.status >= 300:
            raise BmcError(f"answers a {method} with HTTP {answer.status}", answer.status)
        return content

    def _trust(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self._pin:  # the pin takes the place of the chain and the name
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif self._login.ca:
            context.load_verify_locations(cadata=self._login.ca)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        else:
            context.load_default_certs()
        return context
