"""Reads `lldpctl` (json, json0, keyvalue, plain) and EOS's `show lldp neighbors | json`."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rackwright.agent.parsers.discovered import Discovery, Link, NotWholeError, Seen

_KEY_VALUE = re.compile(
    r"^[ \t]*lldp\.([^=\n]+?)\.(via|age|(?:chassis|port)\.[^=\n]+?)[ \t]*=(.*)$", re.MULTILINE
)
_TITLE = re.compile(r"^[ \t]*LLDP\s+neighbors:", re.MULTILINE)
_ANNOUNCED_EVERY, _KEPT_FOR = 30, 120
"""Seconds, as IEEE 802.1AB has them by default."""
_SPEED = re.compile(r"(\d+(?:\.\d+)?)(Gig|G)?base", re.IGNORECASE)


class _Neighbour(NamedTuple):
    interface: str
    name: str
    port: str
    medium: str = ""
    is_switch: bool | None = None
    age: str = ""
    description: str = ""


def parse_lldp(text: str, source: str, reporter: str) -> Discovery | None:
    """Return the links in LLDP output, or None if the text is not LLDP output.

    `reporter` is the device that printed it. A port may have several neighbours. Output that is
    damaged raises `NotWholeError`.
    """
    if re.search(r"^[ \t]*lldp\.\S+[ \t]*=", text, re.MULTILINE):
        neighbours = list(_key_values(text))
    elif _TITLE.search(text):
        neighbours = list(_plain(text))
    elif start := re.search(r"^[ \t]*(?=\{)", text, re.MULTILINE):
        try:
            document, end = json.JSONDecoder().raw_decode(text, start.end())
            neighbours = list(_json(document))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        if "{" in text[end:]:
            raise NotWholeError("it has the output of several devices, and does not say whose")
    else:
        return None
    by_interface: dict[str, list[_Neighbour]] = {}
    for neighbour in neighbours:
        if not (neighbour.name and neighbour.port):
            raise NotWholeError(f"a neighbour of {neighbour.interface} lacks its name or its port")
        by_interface.setdefault(neighbour.interface, []).append(neighbour)
    links = {
        (n.interface, n.name, n.port): Link(
            Seen(reporter, n.interface),
            Seen(n.name, n.port, n.is_switch, description=n.description),
            gbps=_gbps(n.medium),
        )
        for on_port in by_interface.values()
        for n in on_port
        if not any(_replaces(other, n) for other in on_port)
    }
    return Discovery(source, tuple(links.values()), infiniband=False, reporter=reporter)


def is_spelt_like(port: str, names: Iterable[str]) -> bool:
    """Return whether a port's name is of the same kind as one of these, as swp9 is to swp1s0."""
    return any(re.split(r"\d", port)[0] == re.split(r"\d", name)[0] for name in names)


def _replaces(new: _Neighbour, old: _Neighbour) -> bool:
    """Return whether `new` has taken the place of `old` on their port.

    After a cable is moved, the old neighbour is listed beside the new until its TTL runs out.

    Neighbours that appeared together, or have been listed together for longer, are both there.
    """
    age, old_age = _seconds(new.age), _seconds(old.age)
    if age is None or old_age is None or new.is_switch != old.is_switch:
        return False
    return age <= _KEPT_FOR and old_age > age + _ANNOUNCED_EVERY


def _seconds(age: str) -> int | None:
    if not (match := re.search(r"(\d{1,9})\s*days?,\s*(\d\d):(\d\d):(\d\d)", age)):
        return None
    days, hours, minutes, seconds = map(int, match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _gbps(medium: str) -> float | None:
    match = _SPEED.match(medium)
    return float(match[1]) / (1 if match[2] else 1000) if match else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _one(value: Any) -> Any:
    """Return a value without the wrappers of the json0 form.

    json0 wraps every element in a list, and every text in an object.
    """
    first: Any = next(iter(_listed(value)), {})
    return first["value"] if isinstance(first, dict) and set(first) == {"value"} else first


def _json(document: Any) -> Iterator[_Neighbour]:
    if "lldpNeighbors" in document:
        for row in document["lldpNeighbors"]:
            yield _Neighbour(str(row["port"]), str(row["neighborDevice"]), str(row["neighborPort"]))
        return
    for entry in _listed((_one(document["lldp"]) or {}).get("interface")):
        for interface, body in [(entry["name"], entry)] if "port" in entry else entry.items():
            chassis, port = _one(body["chassis"]), _one(body["port"])
            name = _one(chassis.get("name"))
            if "id" not in chassis:  # the plain json form keys a chassis by its name
                name, chassis = next(iter(chassis.items()))
            identity = _one(port["id"])
            by_name = identity["type"] != "mac" or "descr" not in port
            yield _Neighbour(
                str(interface),
                str(name or _one(chassis["id"])["value"]),
                str(identity["value"] if by_name else _one(port["descr"])),
                str(_one(_one(port.get("auto-negotiation")).get("current")) or ""),
                any(
                    c["type"] == "Bridge" and c["enabled"]
                    for c in _listed(chassis.get("capability"))
                ),
                str(body.get("age", "")),
                str(_one(port.get("descr")) or ""),
            )


def _key_values(text: str) -> Iterator[_Neighbour]:
    if re.search(r"^[ \t]*lldp\.(?:[^=\n]*|\S+\.port\.(?:ifname|local)=.*)\Z", text, re.MULTILINE):
        raise NotWholeError("it is cut short in its last line")
    records: list[tuple[str, dict[str, str]]] = []
    latest: dict[str, dict[str, str]] = {}
    for interface, key, value in _KEY_VALUE.findall(text):
        if key == "via" or interface not in latest:  # each neighbour starts with `via`
            latest[interface] = {}
            records.append((interface, latest[interface]))
        latest[interface].setdefault(key, value.strip())
    for interface, values in records:
        kinds = ("ifname", "ifalias", "local", "mac", "ip", "unhandled")
        ports = (values.get(f"port.{kind}") for kind in (*kinds[:3], "descr", *kinds[3:]))
        yield _Neighbour(
            interface,
            next(filter(None, (values.get(f"chassis.{kind}") for kind in ("name", *kinds))), ""),
            next(filter(None, ports), ""),
            values.get("port.auto-negotiation.current", ""),
            values.get("chassis.Bridge.enabled") == "on",
            values.get("age", ""),
            values.get("port.descr", ""),
        )


def _plain(text: str) -> Iterator[_Neighbour]:
    if len(_TITLE.findall(text)) > 1:
        raise NotWholeError("it has the output of several devices, and does not say whose")
    blocks = re.split(r"^[ \t]*Interface:", text, flags=re.MULTILINE)
    if not re.search(r"^[ \t]*-{40,}", blocks[-1].rpartition("neighbors:")[2], re.MULTILINE):
        raise NotWholeError("it is cut short before the line of dashes that ends it")
    for block in blocks[1:]:
        pairs = re.findall(r"^([\w \t]+):(.*)$", block, re.MULTILINE)
        values = {" ".join(key.split()): " ".join(value.split()) for key, value in pairs}
        if len(re.findall(r"^[ \t]*PortID:", block, re.MULTILINE)) > 1:
            raise NotWholeError("a neighbour has lost the line that names its interface")
        kind, _, port = values.get("PortID", "").partition(" ")
        yield _Neighbour(
            block.partition(",")[0].strip(),
            values.get("SysName") or values.get("ChassisID", "").partition(" ")[2],
            values.get("PortDescr", port) if kind == "mac" else port,
            values.get("MAU oper type", ""),
            bool(re.search(r"Capability:\s*Bridge,\s*on", block)),
            block.partition("\n")[0].partition("Time:")[2],
            values.get("PortDescr", ""),
        )
