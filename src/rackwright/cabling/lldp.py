"""Reads `lldpctl` (json, json0, keyvalue, plain) and EOS's `show lldp neighbors | json`."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rackwright.cabling.discovered import Discovery, Link, Seen

_KEY_VALUE = re.compile(
    r"^lldp\.([^=\n]+?)\.(via|age|(?:chassis|port)\.[^=\n]+)=(.*)$", re.MULTILINE
)
_SPEED = re.compile(r"(\d+(?:\.\d+)?)(Gig|G)?base", re.IGNORECASE)


class _Neighbour(NamedTuple):
    interface: str
    name: str
    port: str
    medium: str = ""
    is_switch: bool | None = None
    age: str = ""


def parse_lldp(text: str, source: str, reporter: str) -> Discovery | None:
    """None if the text is not LLDP output. `reporter` is the device that printed it."""
    if text.lstrip().startswith("{"):
        try:
            neighbours = list(_json(json.loads(text)))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
    elif re.search(r"^lldp\.\S+=", text, re.MULTILINE):
        neighbours = list(_key_values(text))
    elif "LLDP neighbors:" in text:
        neighbours = list(_plain(text))
    else:
        return None
    # After a cable is moved, the old neighbour is listed beside the new until its TTL runs out.
    newest = {n.interface: n for n in sorted(neighbours, key=_age, reverse=True)}
    links = tuple(
        Link(Seen(reporter, n.interface), Seen(n.name, n.port, n.is_switch), gbps=_gbps(n.medium))
        for n in neighbours
        if n is newest[n.interface]
    )
    return Discovery(source, links, infiniband=False, reporter=reporter)


def _age(neighbour: _Neighbour) -> list[int]:
    """Days, hours, minutes and seconds."""
    return [int(number) for number in re.findall(r"\d+", neighbour.age)]


def _gbps(medium: str) -> float | None:
    match = _SPEED.match(medium)
    return float(match[1]) / (1 if match[2] else 1000) if match else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _one(value: Any) -> Any:
    """json0 wraps every element in a list, and every text in an object."""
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
            )


def _key_values(text: str) -> Iterator[_Neighbour]:
    records: list[tuple[str, dict[str, str]]] = []
    latest: dict[str, dict[str, str]] = {}
    for interface, key, value in _KEY_VALUE.findall(text):
        if key == "via" or interface not in latest:  # each neighbour starts with `via`
            latest[interface] = {}
            records.append((interface, latest[interface]))
        latest[interface].setdefault(key, value.strip())
    for interface, values in records:
        ports = (values.get(f"port.{key}") for key in ("ifname", "local", "descr", "mac"))
        yield _Neighbour(
            interface,
            values.get("chassis.name") or values.get("chassis.mac", ""),
            next(filter(None, ports), ""),
            values.get("port.auto-negotiation.current", ""),
            values.get("chassis.Bridge.enabled") == "on",
            values.get("age", ""),
        )


def _plain(text: str) -> Iterator[_Neighbour]:
    for block in re.split(r"^Interface:\s+", text, flags=re.MULTILINE)[1:]:
        values = {
            k: v.strip() for k, v in re.findall(r"^\s*([\w ]+):[ \t]+(.*)$", block, re.MULTILINE)
        }
        kind, _, port = values.get("PortID", "").partition(" ")
        yield _Neighbour(
            block.partition(",")[0],
            values.get("SysName") or values.get("ChassisID", "").partition(" ")[2],
            values.get("PortDescr", port) if kind == "mac" else port,
            values.get("MAU oper type", ""),
            bool(re.search(r"Capability:\s+Bridge, on", block)),
            block.partition("\n")[0].partition("Time:")[2],
        )
