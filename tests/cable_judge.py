"""Judges rendered cable sheets and a bill of materials as an installer and a buyer would.

It reads the files and the devices' models. What a cage takes, and what fits what, is written here
from the makers' documents; nothing comes from the catalogue or the planner.
"""

import csv
import io
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from rackwright.render import sheets
from rackwright.render.inputs import Inputs

SWITCH_CAGES = {
    **dict.fromkeys(["qm9700", "q3400", "sn5600"], "OSFP finned"),
    **dict.fromkeys(["sn4700", "7060dx5-64s"], "QSFP-DD"),
    **dict.fromkeys(["sn4600c", "sn3700c", "7260cx3-64"], "QSFP28"),
    "qm8700": "QSFP56",
}
ACCESS_CAGES = {
    "sn3420": ("SFP28", "QSFP28"),
    "7050sx3-48yc8": ("SFP28", "QSFP28"),
    "sn2201": ("RJ45", "QSFP28"),
    "7010tx-48": ("RJ45", "SFP28"),
}
"""The first 48 ports, and the others."""
SFPS = {"SFP", "SFP+", "SFP28"}
TAKES = {
    "RJ45": {"RJ45"},
    "SFP28": SFPS,
    "QSFP28": {"QSFP+", "QSFP28"},
    "QSFP56": {"QSFP+", "QSFP28", "QSFP56"},
    "QSFP112": {"QSFP+", "QSFP28", "QSFP56", "QSFP112"},
    "QSFP-DD": {"QSFP+", "QSFP28", "QSFP56", "QSFP-DD"},
    "OSFP finned": {"OSFP finned"},
    "OSFP flat-top": {"OSFP flat-top"},
}
TAKES["any NIC"] = (set().union(*TAKES.values()) | {"SFP56", "SFP112"}) - {"OSFP finned", "QSFP-DD"}
PLUG = r"OSFP finned|OSFP flat-top|QSFP-DD|Q?SFP(?:\+|\d+)?"
CONNECTOR = r"LC|MPO1[26] [AU]PC"


class Part(NamedTuple):
    kind: str
    ends: tuple[str, str]
    """For a module, its plug and its socket. For a splitter, its head and a leg."""
    gbps: int = 0
    """Of the whole module or direct-attach cable."""
    ways: int = 1
    """A module's connectors, or a splitter's legs."""
    lane: float = 0


def read_part(kind, text):
    if found := re.match(rf"({PLUG}) (\d+)G BASE-T", text):
        return Part("module", (found[1], "RJ45"), int(found[2]))
    if kind == "transceiver":
        form = rf"({PLUG}) (?:twin-port (2)x)?(\d+)G [A-Z]+(\d?), ([\w-]+), (?:2x)?({CONNECTOR})"
        plug, ways, gbps, lanes, medium, connector = re.match(form, text).groups()
        ways, lane = int(ways or 1), int(gbps) / int(lanes or 1)
        return Part("module", (plug, f"{medium} {connector}"), ways * int(gbps), ways, lane)
    if kind == "dac":
        found = re.search(rf"(\d+)G ({PLUG})(?: to (?:(\d)x )?({PLUG}))?", text)
        return Part("dac", (found[2], found[4] or found[2]), int(found[1]), int(found[3] or 1))
    if kind == "patch-cable":
        return Part("cable", ("RJ45", "RJ45"))
    if kind in ("fibre", "splitter") or "coupler" in text:
        ends = [f"{re.match('[a-z-]+', text)[0]} {c}" for c in re.findall(CONNECTOR, text)]
        legs = int(re.search(r"to (\d)x", text)[1]) if kind == "splitter" else 1
        return Part("coupler" if kind == "adapter" else "cable", (ends[0], ends[-1]), ways=legs)
    assert text.startswith("QSFP28 to SFP28 adapter"), text
    return Part("adapter", ("QSFP28", "SFP28"))


class Documents(NamedTuple):
    links: list[dict]
    materials: list[dict]
    models: dict[str, str]


def documents(plan, like=None):
    """`like` is the real model of which the spec's switch `small` is a cut-down copy."""

    def rows(text):
        return list(csv.DictReader(io.StringIO(text)))

    cells = [row for _, own in sheets.cable_rows(Inputs(plan)) for row in own]
    listed = rows(sheets.to_csv(sheets.CABLE_COLUMNS, cells))
    ((_, bill),) = sheets.bill_of_materials(Inputs(plan))
    models = {node.name: node.server for node in plan.nodes}
    models |= {s.name: like if s.model == "small" else s.model for s in plan.switches}
    links = [row for row in listed if row["pull_from_here"] == "yes" and row["to_rack"]]
    return Documents(links, rows(bill), models)


def cage_of(device, label, model):
    """Return the cage, and its kind."""
    if label in ("bmc", "eth0", "mgmt0", "Management1") and (
        label != "mgmt0" or model in SWITCH_CAGES
    ):
        return (device, label), "RJ45"
    if model in SWITCH_CAGES or model in ACCESS_CAGES:
        number = int(re.match(r"(?:IB1/|swp?|etp|Ethernet)(\d+)", label)[1])
        return (device, number), SWITCH_CAGES.get(model) or ACCESS_CAGES[model][number > 48]
    assert not label.startswith("mlx5_"), f"{label} is on no chassis"
    if model in ("dgx-h100", "dgx-h200", "dgx-b200"):
        if found := re.fullmatch(r"(OSFP[1-4])P[12]", label):
            return (device, found[1]), "OSFP flat-top"
        assert re.fullmatch(r"Slot[12] P[12]", label), f"{label} is on no DGX"
        return (device, label), "QSFP112"
    return (device, label), "QSFP56" if model == "dgx-a100" and "Slot" in label else "any NIC"


def connector_of(label, module, legs):
    """Which of a twin-port module's two connectors carries this leg of a split."""
    if module.ways == 1:
        return 0
    if found := re.fullmatch(r"(?:IB1/\d+/|sw\d+p)(\d)\D\d", label):
        return int(found[1])
    return (int(label[-1]) if label[-1].isdigit() else ord(label[-1]) - ord("a")) // legs


def _require_chain(row, parts, near, far):
    """Each part fits the one before it, from one cage to the other."""
    offered, cables = {near}, [i for i, p in enumerate(parts) if p.kind in ("cable", "dac")]
    assert cables, f"no cable: {row}"

    def fits(socket, plug):
        return plug in TAKES.get(socket, {socket})

    inner = parts[cables[0] : cables[-1] + 1]
    for part in parts[: cables[0]]:
        assert any(fits(s, part.ends[0]) for s in offered), f"a plug does not fit: {row}"
        offered = {part.ends[1]}
    for part in parts[: cables[-1] : -1]:
        assert fits(far, part.ends[0]), f"a plug does not fit: {row}"
        far = part.ends[1]
    for part in inner:
        offered = {b for a, b in (part.ends, part.ends[::-1]) if any(fits(s, a) for s in offered)}
    assert any(fits(far, plug) for plug in offered), f"a plug does not fit: {row}"


def _require_reach(row, parts):
    metres, gbps = float(row["length_m"]), int(row["speed"][:-1])
    lanes = {part.lane for part in parts if part.lane}
    assert len(lanes) <= 1, f"the modules' lanes differ: {row}"
    lane = max(lanes, default=0)
    most = {
        "cat6": 100,
        "dac": 5 if gbps <= 10 else 3 if gbps <= 100 else 2,
        "multimode": 0 if lane > 100 else 50 if lane == 100 else 100 if lane > 10 else 300,
        "single-mode": 10_000 if gbps <= 40 else 2000 if gbps == 50 else 500,
    }
    assert metres <= most[row["medium"]], f"too long: {row}"


def judge(found):
    """Assert that it can be built from exactly what is bought. Return what it was built of."""
    known, bought = {}, Counter()
    for line in found.materials:
        if line["kind"] in ("transceiver", "fibre", "splitter", "dac", "patch-cable", "adapter"):
            name = f"{line['id']} {line['length_m']}m" if line["length_m"] else line["id"]
            known[name] = read_part(line["kind"], line["item"])
            bought[name] += int(line["quantity"]) - int(line["spares"])

    needed = {}
    """By the place of each thing, its name."""
    held, media, load, plugged = (defaultdict(kind) for kind in (set, set, int, set))
    carried = defaultdict(list)
    for number, row in enumerate(found.links):
        names = row["parts"].split(" + ")
        assert set(names) <= set(known), f"not bought: {row}"
        parts, gbps = [known[name] for name in names], int(row["speed"][:-1])
        ends = [(row["device"], row["port"]), (row["to_device"], row["to_port"])]
        (near, near_kind), (far, far_kind) = (cage_of(*e, found.models.get(e[0])) for e in ends)
        for cage in (near, far):
            media[cage].add(row["medium"])
            assert len(media[cage]) == 1, f"{cage} mixes media"
        _require_chain(row, parts, near_kind, far_kind)
        _require_reach(row, parts)
        cables = [i for i, part in enumerate(parts) if part.kind in ("cable", "dac")]
        is_coupled = any(part.kind == "coupler" for part in parts)
        assert is_coupled or len({names[i] for i in cables}) == 1, f"a part too many: {row}"
        keys = [(row["cable"], strand) for strand in range(len(cables))]
        if is_coupled:
            side = connector_of(row["port"], parts[cables[0] - 1], parts[cables[0]].ways)
            keys[0] = (near, "splitter", side)
            needed["coupler", number] = names[cables[0] + 1]
        for key, index in zip(keys, cables, strict=True):
            assert needed.setdefault(key, names[index]) == names[index], f"{key} is two cables"
            carried[key].append((near, far))
        sides = (near, names[: cables[0]], keys[:1]), (far, names[: cables[-1] : -1], keys[-1:])
        for cage, inside, own in sides:
            needed |= {(cage, depth): name for depth, name in enumerate(inside)}
            held[cage].add((*inside, *(names[i] for i in cables if parts[i].kind == "dac")))
            plugged[cage].update(own if is_coupled else keys)
            load[cage] += gbps
        if len(cables) > 1 and not is_coupled:
            module = parts[cables[0] - 1]
            assert gbps > module.gbps / module.ways, f"a part too many: {row}"

    for cage, contents in held.items():
        assert len(contents) == 1, f"{cage} holds two things"
        last = next((known[name] for name in next(iter(contents))[::-1]), None)
        connectors = last.ways if last and last.kind == "module" else 1
        assert len(plugged[cage]) <= connectors, f"{cage} has too many cables"
        assert not last or load[cage] <= last.gbps, f"{cage} carries too much"
    for key, links in carried.items():
        part, (nears, fars) = known[needed[key]], map(set, zip(*links, strict=True))
        if part.ways == 1:
            assert len(nears) == len(fars) == 1, f"{key} has more than two ends"
        else:
            assert min(len(nears), len(fars)) == 1, f"{key} has two heads"
            assert len(links) <= part.ways, f"{key} has too few legs"
            is_apart = max(len(nears), len(fars)) == len(links)
            assert part.kind != "dac" or is_apart, f"{key} has two legs in one cage"
    assert Counter(needed.values()) == bought, "the bill is not what the sheets need"
    return {(known[name].kind, known[name].ways > 1) for name in bought}
