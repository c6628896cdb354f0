"""Reads `ibnetdiscover` (topology and --ports forms) and `iblinkinfo` (block and -l forms)."""

import re
from collections.abc import Iterator

from rackwright.cabling.discovered import Discovery, Link, Seen

LANE_GBPS = {
    "SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14,
    "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200,
}  # fmt: skip
_SHARP = "Aggregation Node"

_NODE = re.compile(r'(Switch|Ca|Hca|Rt)\s+\d+\s+"([^"]+)"(?:\s*#\s*"(.*)")?')
_PORT = re.compile(
    r'\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s*"([^"]+)"\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?'
    r'(?:[^"]*"(.*)")?(?:[^"]*\b(\d+)x([A-Z]+\d*))?'
)
_ROW = re.compile(
    r"(CA|SW|RT)\s+\d+\s+(\d+)\s+0x(\w+)\s+(\d+)x\s+(\S+)\s+-\s+"
    r"(CA|SW|RT)\s+\d+\s+(\d+)\s+0x(\w+)\s+\(\s*'(.*)'\s+-\s+'(.*)'\s*\)"
)
_INFO_HEADER = re.compile(r"(Switch|CA):?\s+(?:0x(\w+)\s+)?(.*):$")
_INFO_LINK = re.compile(
    r'(?:0x(?P<guid>\w+)\s+)?(?:"(?P<name>.*?)"\s+)?(?P<lid>\d+)\s+(?P<port>\d+)\[[^\]]*\]\s*'
    r"==\(\s*(?P<lanes>\d+)X\s+(?P<rate>[\d.]+)\s*Gbps.*?\)==>\s*(?:0x(?P<far_guid>\w+)\s+)?"
    r'(?P<far_lid>\d+)\s+(?P<far_port>\d+)\[[^\]]*\]\s*"(?P<far_name>.*)"'
)
_MANAGED = re.compile(r"MF\d+;([^:]*):")
_ADAPTER = re.compile(r"(\S+?)(?:\s+|[-_](?=mlx))(HCA-\d+|[a-z][\w.-]*)")


def looks_like_infiniband(text: str) -> bool:
    pattern = r"^\s*(Switch\s+\d+\s+\"|(Ca|Hca)\s+\d+\s+\"|(CA|SW)\s+\d+\s+\d+\s+0x)|\)==>"
    return bool(re.search(pattern, text, re.MULTILINE))


def parse_infiniband(text: str, source: str) -> Discovery:
    lines = [line.strip() for line in text.splitlines()]
    reader = _link_info if ")==>" in text else _ports if _ROW.search(text) else _topology
    links: dict[frozenset[tuple[str, str]], Link] = {}
    for link in reader(lines):
        if _SHARP not in link.a.device + link.b.device:  # a switch's own, on a phantom port
            both = frozenset((end.key, end.port) for end in (link.a, link.b))
            links.setdefault(both, link._replace(a=_named(link.a), b=_named(link.b)))
    errors = [line for line in lines if re.search(r"bad status|ibwarn|ibpanic|timed out", line)]
    notes = tuple(f"{source}: the sweep reported: {line}" for line in errors[:5])
    return Discovery(source, tuple(links.values()), infiniband=True, notes=notes)


def _named(end: Seen) -> Seen:
    """From a node description to a device name, and for an adapter to its RDMA device."""
    description = end.device.strip()
    if end.is_switch:
        managed = _MANAGED.match(description)
        return end._replace(device=managed[1] if managed else description)
    adapter = _ADAPTER.fullmatch(description)
    if adapter and adapter[1] != "localhost":
        return end._replace(device=adapter[1], port=adapter[2])
    return end._replace(device=description if re.fullmatch(r"[\w.-]+", description) else "")


def _link(a: Seen, b: Seen, lanes: str | None, lane_gbps: float | None) -> Link:
    count = int(lanes) if lanes else None
    return Link(a, b, count, lane_gbps, count * lane_gbps if count and lane_gbps else None)


def _guid(text: str | None) -> int | None:
    return int(text, 16) if text and re.fullmatch(r"[0-9a-fA-F]{1,16}", text) else None


def _topology(lines: list[str]) -> Iterator[Link]:
    nodes = {m[2]: (m[1] == "Switch", m[3]) for line in lines if (m := _NODE.match(line))}

    def end(key: str, port: str, guid: str | None, quoted: str | None) -> Seen:
        is_switch, description = nodes.get(key, (key.startswith("S-"), None))
        name = description or quoted or key
        return Seen(name, port, is_switch, _guid(guid or key[2:]), key)

    current = None
    for line in lines:
        if node := _NODE.match(line):
            current = node[2]
        elif current and (port := _PORT.match(line)):
            near, far = (
                end(current, port[1], port[2], None),
                end(port[3], port[4], port[5], port[6]),
            )
            yield _link(near, far, port[7], LANE_GBPS.get(port[8]))


def _ports(lines: list[str]) -> Iterator[Link]:
    for row in filter(None, map(_ROW.match, lines)):
        near = Seen(row[9], row[2], row[1] == "SW", _guid(row[3]), row[3])
        far = Seen(row[10], row[7], row[6] == "SW", _guid(row[8]), row[8])
        yield _link(near, far, row[4], LANE_GBPS.get(row[5]))


def _link_info(lines: list[str]) -> Iterator[Link]:
    """The block form gives a far end's LID alone, so LIDs are the keys, if they are assigned."""
    rows: list[tuple[re.Match[str], re.Match[str] | None]] = []
    header = None
    for line in lines:
        if row := _INFO_LINK.match(line):
            rows.append((row, header))
        else:
            header = _INFO_HEADER.match(line) or header

    def key(guid: str | None, lid: str, name: str) -> str:
        return guid or (f"lid {lid}" if int(lid) else name.strip())

    nears = []
    for row, header in rows:
        name = row["name"] or (header[3] if header else "")
        guid = row["guid"] or (header[2] if header else None)
        own = key(row["guid"] if row["far_guid"] else None, row["lid"], name)
        nears.append(Seen(name, row["port"], header and header[1] == "Switch", _guid(guid), own))
    known = {near.key: near for near in nears}
    ports: dict[str, set[str]] = {}
    for near in nears:
        ports.setdefault(near.key, set()).add(near.port)

    def classified(end: Seen) -> Seen:
        if end.is_switch is not None:
            return end
        # The line form does not say. An adapter's port has a GUID of its own and a low number.
        several = len(ports.get(end.key, ())) > 1 or int(end.port) > 2
        return end._replace(is_switch=several or bool(_MANAGED.match(end.device.strip())))

    for near, (row, _) in zip(nears, rows, strict=True):
        far_key = key(row["far_guid"], row["far_lid"], row["far_name"])
        unlisted = Seen(row["far_name"], "", None, _guid(row["far_guid"]), far_key)
        far = known.get(far_key, unlisted)._replace(port=row["far_port"])
        # It prints the signalling rate, a little above the nominal one: 53.125 for HDR.
        nominal = max(rate for rate in (0, *LANE_GBPS.values()) if rate <= float(row["rate"]))
        yield _link(classified(near), classified(far), row["lanes"], nominal or None)
