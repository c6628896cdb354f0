"""One row of a host list, with each value in its usual spelling."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, get_args

from rackwright.errors import BadInputError, MistakeError

MAX_HOSTS = 200_000
Column = Literal[
    "name", "pool", "state", "rack", "unit", "address", "bmc", "macs", "serial", "description"
]
FIELDS = get_args(Column)
IPV4 = re.compile(
    r"(?:https?://)?(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})(?:/(\d{1,2})?)?", re.ASCII | re.I
)
_NOTHING = {
    "",
    "-",
    "--",
    "\u2013",
    "\u2014",
    "/",
    "?",
    "n/a",
    "na",
    "none",
    "null",
    "nan",
    "tbd",
    "unknown",
    "无",
}
_MAC = re.compile(
    r"(?:[0-9a-f]{1,2}[:-]){5}[0-9a-f]{1,2}|(?:[0-9a-f]{2}[ .]){5}[0-9a-f]{2}"
    r"|(?:[0-9a-f]{4}[-.: ]){2}[0-9a-f]{4}|(?:0x)?[0-9a-f]{6}[-:]?[0-9a-f]{6}"
)
_STATES = {
    "offline": "maintenance",
    "failed": "maintenance",
    "inventory": "spare",
    "decommissioning": "retired",
}
"""NetBox's."""
AS_TEXT = "format the column as text, and enter it again"


@dataclass
class Host:
    file: str
    line: int
    values: dict[str, str | list[str]]
    """By field. Whether they are valid is for the spec's schema to say."""
    groups: list[str] = field(default_factory=list)
    lengths: dict[str, int] = field(default_factory=dict)
    """The prefix length of an address that came with one."""

    @property
    def name(self) -> str:
        return str(self.values["name"])

    def take(self, name: str, cell: str) -> None:
        # Our own sheets, and careful people, guard text against a spreadsheet in these ways.
        text = re.sub(r"""^'(?=\s*[-+=@])|^="(.*)"$""", r"\1", cell.strip())
        if name != "description":
            plain = unicodedata.normalize("NFKC", text)
            text = " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())
            text = re.sub("[\u2010-\u2015\u2212]", "-", text).removeprefix("'")
        if text.lower() in _NOTHING:
            return
        if name in ("macs", "serial") and re.fullmatch(r"\d([.,]\d+)?e\+\d+", text, re.I):
            raise MistakeError(f"a spreadsheet has rounded this to {text}", AS_TEXT)
        if name == "macs":
            self.values["macs"] = [*self.values.get("macs", ()), *_macs(text.lower())]
        elif name == "pool":
            self.groups.append(group_name(text))
        elif name in ("address", "bmc") and (found := IPV4.fullmatch(text)):
            self.values[name] = ".".join(str(int(part)) for part in found.groups()[:4])
            self.lengths |= {name: int(found[5])} if found[5] else {}
        else:
            self.values[name] = _SPELLINGS.get(name, str)(text)


@dataclass
class Listing:
    hosts: list[Host]
    is_inventory: bool = False
    ignored: list[str] = field(default_factory=list)
    """Headings that mean nothing to us."""


def group_name(text: str) -> str:
    return re.sub(r"[\s_]+", "-", text.lower())


def require_few(count: int, file: str, line: int = 0) -> None:
    if count > MAX_HOSTS:
        raise BadInputError.of(
            file, f"is over the limit of {MAX_HOSTS:,} nodes", "split the fleet", line
        )


def _macs(text: str) -> list[str]:
    if re.fullmatch(r"\d{1,11}", text):
        raise MistakeError(
            f"{text} is not a MAC address; a spreadsheet drops leading zeros", AS_TEXT
        )
    found, rest = [], text
    while match := _MAC.match(rest):
        parts = re.split("[:-]", match[0])
        digits = (
            "".join(p.zfill(2) for p in parts)
            if len(parts) == 6
            else re.sub("^0x|[-:. ]", "", match[0])
        )
        found.append(":".join(re.findall("..", digits)))
        if (rest := rest[match.end() :]) and not re.match(r"[\s,;|/、]", rest):
            break
        rest = rest.lstrip(" ,;|/、")
    return [text] if rest else found


def _unit(text: str) -> str:
    """Of a range, the lowest."""
    if re.fullmatch(r"\d(\.\d+)?e\+0?[01]", text, re.I | re.ASCII):
        return f"{float(text):g}"
    found = re.fullmatch(
        r"r?u? ?(\d{1,2})(?:[.,]0+)?u?(?: ?[-~] ?u?(\d{1,2})u?)?", text, re.I | re.ASCII
    )
    return str(min(int(part) for part in found.groups() if part)) if found else text


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "name": lambda text: text if IPV4.fullmatch(text) else text.lower().partition(".")[0],
    "rack": lambda text: text.replace(" ", "-"),
    "unit": _unit,
    "state": lambda text: _STATES.get(text.lower(), text.lower()),
}
