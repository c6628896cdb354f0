"""Text with a fixed form: names, addresses, paths, versions.

Whatever reaches a switch config, a unit file or a command line has one of these types, so it
cannot carry a quote, a newline or a template.
"""

import re
from typing import Annotated, Any

from netaddr import AddrFormatError, IPAddress, IPNetwork
from pydantic import AfterValidator, BeforeValidator, GetJsonSchemaHandler, WithJsonSchema
from pydantic_core import CoreSchema

from rackwright.core.errors import SpecError
from rackwright.document.schema import TEXT_TYPES, describe
from rackwright.document.tree import Plain


def matching(pattern: str, noun: str, fix: str, *, echo: bool = True) -> AfterValidator:
    """Return a validator that refuses text which does not match `pattern`.

    Turn `echo` off where a wrong value may well be a secret.
    """

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise SpecError(f"{describe(value) if echo else 'this'} is not {noun}", fix)
        return str(value)

    return AfterValidator(check)


def _address(value: str) -> str:
    try:
        return str(IPAddress(value.strip(), version=4))
    except (AddrFormatError, ValueError):
        raise SpecError(
            f"{describe(value)} is not an IPv4 address", "write it like 10.1.2.3"
        ) from None


def _prefix(value: str) -> str:
    try:
        network = IPNetwork(value.strip(), version=4)
    except (AddrFormatError, ValueError):
        raise SpecError(
            f"{describe(value)} is not an IPv4 prefix", "write it like 10.16.0.0/12"
        ) from None
    if network.ip != network.network:
        raise SpecError(f"{value} has host bits set", f"did you mean {network.cidr}?")
    return str(network.cidr)


def _mac(value: str) -> str:
    digits = re.sub(r"[-:. ]", "", value).lower()
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise SpecError(
            f"{describe(value)} is not a MAC address", "write it like 0c:42:a1:00:00:01"
        )
    return ":".join(digits[i : i + 2] for i in range(0, 12, 2))


def _typed(value: Any) -> Any:
    """Give types to settings that have no schema here, but only where nothing is lost."""
    if isinstance(value, dict):
        return {str(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, Plain):
        if value in ("true", "True", "TRUE", "false", "False", "FALSE"):
            return value.lower() == "true"
        if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value):
            return int(value)
        if re.fullmatch(r"-?[0-9]+\.[0-9]+", value) and repr(float(value)) == value:
            return float(value)
        return str(value)
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


class _OneOrMore(BeforeValidator):
    """Reads a single entry as a list of one, and says so in the JSON Schema."""

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        listed = handler(schema)
        return {"anyOf": [listed, listed["items"]]}


OneOrMore = _OneOrMore(_listed)
"""Put a limit on the length before it, or the JSON Schema limits a lone entry's characters."""
WrittenAsText = WithJsonSchema({"type": list(TEXT_TYPES)})
"""For a number whose validator also reads text, such as `3%`."""

_LABEL = r"[a-z0-9]([a-z0-9-]{0,%d}[a-z0-9])?"
_LABEL_FIX = "use up to %d lower-case letters, digits and inner hyphens"

Name = Annotated[str, matching(_LABEL % 28, "a name", _LABEL_FIX % 30)]
HostName = Annotated[str, matching(_LABEL % 61, "a host name", _LABEL_FIX % 63)]
Label = Annotated[
    str,
    matching(
        r"[A-Za-z0-9]([\w.-]{0,46}[A-Za-z0-9])?",
        "a label",
        "use up to 48 letters, digits, and inner '.', '_' or '-'",
    ),
]
Interface = Annotated[
    str, matching(r"[A-Za-z][\w.-]{0,14}", "an interface name", "write it like enp24s0np0")
]
Version = Annotated[
    str, matching(r"\d+\.\d+(\.\d+)?", "a version", "write it in full, like 580.178.04 or 1.34.3")
]
Image = Annotated[
    str, matching(r"[a-z0-9][\w./:@-]{0,254}", "an image name", "write it like host/path:tag")
]
Url = Annotated[
    str,
    matching(
        r"(https?|file)://[\w.:/~%+-]+",
        "a URL without credentials",
        "write it like https://mirror.example.com/path; secrets do not belong in a spec",
        echo=False,
    ),
]
NodePath = Annotated[
    str, matching(r"(/[\w-][\w.-]*)+", "an absolute path", "write it like /cache, without spaces")
]
Reason = Annotated[str, matching(r"(?s).*\S.*", "a reason", "say why")]
Address = Annotated[str, AfterValidator(_address)]
Prefix = Annotated[str, AfterValidator(_prefix)]
Mac = Annotated[str, AfterValidator(_mac)]
Settings = Annotated[dict[str, Any], BeforeValidator(_typed)]
User = Annotated[str, matching(r"[a-z_][\w.-]{0,31}", "a user name", "write it like root or ops")]
LocalPath = Annotated[
    str, matching(r"[^\0-\x1f\"%$]+", "a usable path", "leave out '\"', '%', '$' and control codes")
]
OneLine = Annotated[str, matching(r"[ -~]+", "one line of ASCII text", "keep it to one line")]
Host = Annotated[
    str,
    matching(
        r"[a-zA-Z0-9][\w.-]{0,252}", "a host name or address", "write it like ntp.example.com"
    ),
]
PublicKey = Annotated[
    str,
    BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value),
    matching(
        r"(sk-)?(ssh|ecdsa)-[\w@.-]+ [A-Za-z0-9+/=]+( [\w@.:+ -]+)?",
        "a public SSH key",
        "paste the one line of the .pub file",
        echo=False,
    ),
]
Sha256 = Annotated[
    str,
    AfterValidator(lambda value: value.removeprefix("sha256:").replace(":", "").lower()),
    matching(r"[0-9a-f]{64}", "a SHA-256 digest", "give its 64 hexadecimal digits"),
]
KernelArgument = Annotated[
    str, matching(r"[\w.-]+(=[\w.,:/+=-]+)?", "a kernel argument", "write it like iommu=pt")
]
