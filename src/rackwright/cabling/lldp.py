"""Reads `lldpctl` (json, json0, keyvalue, plain) and EOS's `show lldp neighbors | json`."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rackwright.cabling.discovered import Discovery, Link, Seen

_SPEED = re.compile(r"(\d+(?:\.\d+)?)(Gig|G)?base", re.IGNORECASE)


class _Neighbour(NamedTuple):
    interface: str
    name: str
    port: str
    medium: str = ""
    is_switch: bool | None = None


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
    links = tuple(
        Link(Seen(reporter, n.interface), Seen(n.name, n.port, n.is_switch), gbps=_gbps(n.medium))
        for n in neighbours
    )
    return Discovery(source, links, infiniband=False, reporter=reporter)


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
            )


def _key_values(text: str) -> Iterator[_Neighbour]:
    found: dict[str, dict[str, str]] = {}
    for match in re.finditer(
        r"^lldp\.(.+?)\.((?:chassis|port)\.[^=\n]+)=(.*)$", text, re.MULTILINE
    ):
        found.setdefault(match[1], {}).setdefault(match[2], match[3].strip())
    for interface, values in found.items():
        ports = (values.get(f"port.{key}") for key in ("ifname", "local", "descr", "mac"))
        yield _Neighbour(
            interface,
            values.get("chassis.name") or values.get("chassis.mac", ""),
            next(filter(None, ports), ""),
            values.get("port.auto-negotiation.current", ""),
            values.get("chassis.Bridge.enabled") == "on",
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
        )
