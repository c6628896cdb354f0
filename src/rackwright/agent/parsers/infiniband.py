"""Reads `ibnetdiscover` (topology and --ports forms) and `iblinkinfo` (block and -l forms)."""

import re
from collections.abc import Iterator, Sequence

from rackwright.agent.parsers.discovered import Discovery, Link, NotWholeError, Seen

LANE_GBPS = {
    "SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14,
    "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200,
}  # fmt: skip
_NO_LID = 0xFFFF
"""What an adapter reports, in place of 0, until a subnet manager has given it a LID."""
_SHARP = "Aggregation Node"

# A terminal may have dropped the tabs, so none of them is required.
_NODE = re.compile(r'(Switch|Ca|Hca|Rt|\?\?\?)\s*\d+\s*"([^"]+)"(?:\s*#\s*"(.*)"|\s*$)')
_PORT = re.compile(
    r'\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s*"([^"]+)"\[(\d+)\](?:\[ext \d+\])?\s*(?:\((\w+)\))?'
    r'\s*(?:$|#[^"]*"(.*)"[^"]*\s(?:(\d+)x|\?+)([A-Z]DR\d*|\?+))'
)
_TOPOLOGY_DATA = re.compile(r'"[SHR]-[0-9a-f]{8}|^\[\d+\][^\s]*\s*"')
_PORTS_END = r"(CA|SW|RT)\s+\d+\s+(\d+)\s+0x(\w+)"
_ROW = re.compile(
    rf"{_PORTS_END}\s+(?:(\d+)x|\?+)\s+(\S+)\s+-\s+{_PORTS_END}\s+\(\s*'(.*)'\s+-\s+'(.*)'\s*\)"
)
_IDLE_ROW = re.compile(rf"{_PORTS_END}\s+\S+\s+\S+\s+'.*'")
_PORTS_DATA = re.compile(r"^(CA|SW|RT)\s+\d|\s0x[0-9a-f]{16}\s")
_INFO_HEADER = re.compile(r"(Switch|CA|Router):?\s+(?:0x(\w+)\s+)?(.*):$")
_INFO_START = (
    r'(?:0x(?P<guid>\w+)\s+)?(?:"(?P<name>.*?)"\s+)?(?P<lid>\d+)\s+(?P<port>\d+)\[[^\]]*\]\s*==\('
)
_INFO_LINK = re.compile(
    _INFO_START + r"\s*(?P<lanes>\d+)X\s+(?:(?P<rate>\d+(?:\.\d+)?)\s*Gbps)?.*?\)==>\s*"
    r'(?:0x(?P<far_guid>\w+)\s+)?(?P<far_lid>\d+)\s+(?P<far_port>\d+)\[[^\]]*\]\s*"(?P<far_name>.*)"'
)
_INFO_IDLE = re.compile(_INFO_START + r'(?:\s*Down/.*\)==>|.*\)==>\s*"Port not available")')
_INFO_DATA = re.compile(r"==\(|\)==>|^Switch:")
_ERROR = re.compile(r"bad status|ibwarn|ibpanic|timed out")
_MANAGED = re.compile(r"MF\d+;([^:]*):")
_ADAPTER = re.compile(r"(\S+?)(?:\s+|[-_](?=mlx))(HCA-\d+|[a-z][\w.-]*)")


def parse_infiniband(text: str, source: str) -> Discovery | None:
    """Return the links of a sweep, or None if the text is no sweep.

    A sweep with a line that cannot be read raises `NotWholeError`.
    """
    lines = [line.strip() for line in text.splitlines()]
    if any(map(_NODE.match, lines)):
        _require_read(lines, _TOPOLOGY_DATA, _NODE, _PORT)
        listed = list(_topology(lines))
        if missing := _one_sided(listed):
            raise NotWholeError(f"it is cut short or has lost lines: {missing}")
    elif any(_INFO_LINK.match(line) or _INFO_IDLE.match(line) for line in lines):
        _require_read(lines, _INFO_DATA, _INFO_HEADER, _INFO_LINK, _INFO_IDLE)
        missing = _one_sided(listed := list(_link_info(lines)))
    elif any(_ROW.match(line) or _IDLE_ROW.match(line) for line in lines):
        _require_read(lines, _PORTS_DATA, _ROW, _IDLE_ROW)
        missing = _one_sided(listed := list(_ports(lines)))
    else:
        return None
    if not listed:
        raise NotWholeError("it lists no link")
    links: dict[frozenset[tuple[str, str]], Link] = {}
    for link in listed:
        if _SHARP not in link.a.device + link.b.device:  # a switch's own, on a phantom port
            both = frozenset((end.key, end.port) for end in (link.a, link.b))
            links.setdefault(both, link._replace(a=_named(link.a), b=_named(link.b)))
    errors = [line for line in lines if _ERROR.search(line)]
    notes = tuple(f"{source}: the sweep reported: {line}" for line in errors[:5])
    return Discovery(source, tuple(links.values()), infiniband=True, notes=notes, missing=missing)


def _require_read(lines: list[str], data: re.Pattern[str], *forms: re.Pattern[str]) -> None:
    """Raise `NotWholeError` if a line about a device or a port has none of these forms.

    Other lines, such as a prompt or a title, may be skipped.
    """
    for number, line in enumerate(lines, 1):
        if data.search(line) and not (any(f.match(line) for f in forms) or _ERROR.search(line)):
            raise NotWholeError(f"this line is damaged: {line[:80]}", number)


def _one_sided(listed: Sequence[Link]) -> str | None:
    """Name a link's end that has no line of its own, or return None.

    A whole sweep lists each link from both ends.
    """
    ends = {(link.a.key, link.a.port, link.b.key, link.b.port) for link in listed}
    for near, far, *_ in listed:
        if (far.key, far.port, near.key, near.port) not in ends:
            return f"port {far.port} of '{far.device.strip()}' has no line of its own"
    return None


def _named(end: Seen) -> Seen:
    """Turn a node description into a device name, and for an adapter also its RDMA device."""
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
        elif port := _PORT.match(line):
            if not current:
                raise NotWholeError("it begins in the middle of a device")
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
    """Yield the links that `iblinkinfo` lists.

    The block form gives a far end's LID alone, so LIDs are the keys, if they are assigned.
    """
    rows: list[tuple[re.Match[str], re.Match[str] | None]] = []
    header = None
    for line in lines:
        if row := _INFO_LINK.match(line):
            rows.append((row, header))
        else:
            header = _INFO_HEADER.match(line) or header

    def key(guid: str | None, lid: str, name: str) -> str:
        return guid or (f"lid {lid}" if 0 < int(lid) < _NO_LID else name.strip())

    nears = []
    for row, header in rows:
        name = row["name"] or (header[3] if header else "")
        guid = row["guid"] or (header[2] if header else None)
        near_key = key(row["guid"] if row["far_guid"] else None, row["lid"], name)
        nears.append(
            Seen(name, row["port"], header and header[1] == "Switch", _guid(guid), near_key)
        )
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
        if far.device.split() != row["far_name"].split():
            raise NotWholeError(f"'{row['far_name']}' has lost its heading, or shares its LID")
        # It prints the signalling rate, a little above the nominal one: 53.125 for HDR.
        nominal = max(rate for rate in (0, *LANE_GBPS.values()) if rate <= float(row["rate"] or 0))
        yield _link(classified(near), classified(far), row["lanes"], nominal or None)
