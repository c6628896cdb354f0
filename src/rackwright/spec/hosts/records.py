"""One row of a host list, with each value in its usual spelling."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, get_args

from rackwright.core.errors import SpecError

Column = Literal[
    "name", "pool", "state", "rack", "unit", "address", "bmc", "macs", "serial", "description"
]
FIELDS = get_args(Column)
NO_COLUMN = "none"
"""Given in place of a heading, it says that the list does not have the field."""
IPV4 = re.compile(
    r"(?:https?://)?(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})(?:/(\d{1,2})?)?", re.ASCII | re.I
)
_DOTTED = re.compile(r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)", re.ASCII)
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
    "planned": "maintenance",
    "staged": "maintenance",
    "inventory": "spare",
    "decommissioning": "retired",
}
"""NetBox's device statuses, each with the node state that it stands for."""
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
    unread: list[tuple[str, str]] = field(default_factory=list)
    """Each heading or variable that no field takes, with an address that it holds."""
    ansible_groups: frozenset[str] = frozenset()
    """As the inventory spells them, since Ansible tells `gpu_a` from `gpu-a`."""
    ssh_name: str | None = None
    """The name under which Ansible connects to it."""

    @property
    def name(self) -> str:
        return str(self.values["name"])

    def take(self, name: str, cell: str) -> None:
        """Store a cell in the field `name`, in its usual spelling, unless it stands for nothing."""
        # Our own sheets, and careful people, guard text against a spreadsheet in these ways.
        text = re.sub(r"""^'(?=\s*[-+=@])|^="(.*)"$""", r"\1", cell.strip())
        if name != "description":
            text = cleaned(text)
        if text.lower() in _NOTHING:
            return
        if name in ("macs", "serial") and re.fullmatch(r"\d([.,]\d+)?e\+\d+", text, re.I):
            raise SpecError(f"a spreadsheet has rounded this to {text}", AS_TEXT)
        if name == "macs":
            self.values["macs"] = [*self.values.get("macs", ()), *_macs(text.lower())]
        elif name == "pool":
            self.groups.append(group_name(text))
        elif name in ("address", "bmc") and (match := IPV4.fullmatch(text)):
            self.values[name] = ".".join(str(int(part)) for part in match.groups()[:4])
            self.lengths |= {name: int(match[5])} if match[5] else {}
        else:
            if name == "name" and IPV4.fullmatch(text) and "address" not in self.values:
                self.take("address", text)
            self.values[name] = _SPELLINGS.get(name, str)(text)


@dataclass
class Listing:
    hosts: list[Host]
    is_inventory: bool = False
    ignored: list[str] = field(default_factory=list)
    """Headings that mean nothing to us, or groups' variables that hold addresses."""
    notes: list[str] = field(default_factory=list)
    """What was passed over that may matter to a node."""
    addresses: set[str] = field(default_factory=set)
    """Every address anywhere in the list: a gateway's or a site server's too."""
    pools_are_optional: bool = False
    """The groups are another tool's, so a pool that is named after none takes every host."""


def group_name(text: str) -> str:
    """Return a group's name as a pool would have it: in lower case, with hyphens."""
    return re.sub(r"[\s_]+", "-", text.lower())


def cleaned(text: str) -> str:
    """Return a cell without the odd spaces, dashes and invisible marks that pasting brings."""
    if not text.isascii():
        plain = unicodedata.normalize("NFKC", text)
        text = "".join(c for c in plain if unicodedata.category(c) != "Cf")
        text = re.sub("[\u2010-\u2015\u2212]", "-", text)
    return " ".join(text.split()).removeprefix("'")


def addresses_in(text: str) -> list[str]:
    """Return the IPv4 addresses that occur in the text."""
    candidates = _DOTTED.findall(unicodedata.normalize("NFKC", text)) if len(text) > 6 else ()
    numbers = ([int(part) for part in address.split(".")] for address in candidates)
    return [".".join(map(str, parts)) for parts in numbers if max(parts) < 256]


def is_mac(text: str) -> bool:
    """Return whether the text starts with a MAC address, in any usual notation."""
    return bool(_MAC.match(text.lower()))


def _name(text: str) -> str:
    """Return a host's short name. One that is known only by its address is named after it."""
    if IPV4.fullmatch(text) and (addresses := addresses_in(text)):
        return f"ip-{addresses[0].replace('.', '-')}"
    return text.lower().partition(".")[0]


def _macs(text: str) -> list[str]:
    if re.fullmatch(r"\d{1,11}", text):
        raise SpecError(f"{text} is not a MAC address; a spreadsheet drops leading zeros", AS_TEXT)
    macs, rest = [], text
    while match := _MAC.match(rest):
        parts = re.split("[:-]", match[0])
        digits = (
            "".join(p.zfill(2) for p in parts)
            if len(parts) == 6
            else re.sub("^0x|[-:. ]", "", match[0])
        )
        macs.append(":".join(re.findall("..", digits)))
        if (rest := rest[match.end() :]) and not re.match(r"[\s,;|/、]", rest):
            break
        rest = rest.lstrip(" ,;|/、")
    return [text] if rest else macs


def _unit(text: str) -> str:
    """Return the rack unit that a cell such as `U12` gives, or the lowest unit of a range."""
    if re.fullmatch(r"\d(\.\d+)?e\+0?[01]", text, re.I | re.ASCII):
        return f"{float(text):g}"
    match = re.fullmatch(
        r"r?u? ?(\d{1,2})(?:[.,][05]0*)?u?(?: ?[-~] ?u?(\d{1,2})u?)?", text, re.I | re.ASCII
    )
    return str(min(int(part) for part in match.groups() if part)) if match else text


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "name": _name,
    "rack": lambda text: text.replace(" ", "-"),
    "unit": _unit,
    "state": lambda text: _STATES.get(text.lower(), text.lower()),
}
