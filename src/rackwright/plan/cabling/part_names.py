"""What a buyer calls each module and cable, and its id under `parts` in the catalogue."""

from typing import NamedTuple


class Part(NamedTuple):
    kind: str
    id: str
    description: str


class Plug(NamedTuple):
    name: str
    lanes: int
    lane_speed: float


class Optics(NamedTuple):
    medium: str
    standard: str | None
    """IEEE's letters for the reach, such as SR."""
    lane_speed: float


QSA = Part("adapter", "qsfp28-to-sfp28", "QSFP28 to SFP28 adapter")
MEDIA_CONVERTER = Part("adapter", "rj45-to-sfp", "Media converter, RJ45 to SFP")
POWER_CORDS = {
    "c14": Part("power-cord", "c14-c13", "Power cord, C14 to C13"),
    "c20": Part("power-cord", "c20-c19", "Power cord, C20 to C19"),
}

_GENERATIONS = ((1, ""), (14, "+"), (25, "28"), (50, "56"), (100, "112"))
"""By the fastest lane."""
_SLOW_SINGLE_MODE = {(1, 10): "LR", (1, 25): "LR", (1, 50): "FR", (4, 10): "PLR4", (4, 25): "PSM4"}
"""By lanes and their speed: what stands in for DR, which starts at 100G."""


def _id(*words: str) -> str:
    return "-".join(filter(None, words)).lower().replace("+", "-plus").replace(" ", "-")


def osfp(lanes: int, lane_speed: float, *, finned: bool) -> Plug:
    """Return an OSFP plug, with fins or with a flat top.

    An air-cooled switch needs fins on the module. A server has the heat sink on its cage.
    """
    return Plug("OSFP finned" if finned else "OSFP flat-top", lanes, lane_speed)


def small_form_factor(lanes: int, lane_speed: float) -> Plug:
    """Return the SFP, QSFP or QSFP-DD plug for so many lanes of this speed."""
    generation = next((name for most, name in _GENERATIONS if lane_speed <= most), "224")
    name = "QSFP-DD" if lanes == 8 else f"{'SFP' if lanes == 1 else 'QSFP'}{generation}"
    return Plug(name, lanes, lane_speed)


def _protocol(infiniband: bool, lane_speed: float) -> tuple[str, str]:
    """Return the suffixes of a part's id and description.

    Below 100G a lane, InfiniBand has parts of its own.
    """
    return ("ib", ", InfiniBand") if infiniband and lane_speed < 100 else ("", "")


def _connector(optics: Optics, lanes: int) -> str:
    if lanes == 1:
        return "LC"
    is_angled = lanes == 8 or optics.lane_speed >= 100 or optics.standard != "SR"
    return f"MPO{16 if lanes == 8 else 12} {'APC' if is_angled else 'UPC'}"


def transceiver(plug: Plug, connectors: int, lanes: int, optics: Optics, infiniband: bool) -> Part:
    """Return the optical module with this plug, whose `connectors` each have `lanes` lanes."""
    standard = optics.medium
    if optics.standard:
        is_plain = lanes == 1 and optics.lane_speed < 100
        standard = optics.standard + ("" if is_plain else str(lanes))
    if optics.standard == "DR":
        standard = _SLOW_SINGLE_MODE.get((lanes, round(optics.lane_speed)), standard)
    each = f"{connectors}x" if connectors > 1 else ""
    speed = f"{each}{lanes * optics.lane_speed:g}G"
    suffix, protocol = _protocol(infiniband, optics.lane_speed)
    return Part(
        "transceiver",
        _id(plug.name, speed, standard, suffix),
        f"{plug.name} {'twin-port ' if connectors > 1 else ''}{speed} {standard}, {optics.medium}, "
        f"{each}{_connector(optics, lanes)}{protocol}",
    )


def base_t(speed: int) -> Part:
    """Return the SFP module that has an RJ45 jack for this speed."""
    plug = small_form_factor(1, speed).name
    return Part("transceiver", _id(plug, f"{speed}g-base-t"), f"{plug} {speed}G BASE-T, RJ45")


def fibre(optics: Optics, lanes: int) -> Part:
    """Return the fibre cable that joins two connectors of so many lanes."""
    connector = _connector(optics, lanes)
    description = f"{optics.medium} {'duplex' if lanes == 1 else 'crossover'}, {connector}"
    return Part("fibre", _id(optics.medium, connector), description)


def splitter(optics: Optics, lanes: int, legs: int, leg_lanes: int) -> Part:
    """Return the fibre cable that splits one connector into `legs` of `leg_lanes` lanes each."""
    ends = f"{_connector(optics, lanes)} to {legs}x {_connector(optics, leg_lanes)}"
    return Part("splitter", _id(optics.medium, ends), f"{optics.medium}, {ends}")


def coupler(optics: Optics, lanes: int) -> Part:
    """Return the adapter that joins the legs of two splitters."""
    connector = _connector(optics, lanes)
    description = f"{optics.medium} {connector} coupler, for two splitters' legs"
    return Part("adapter", _id(optics.medium, connector, "coupler"), description)


def direct_attach(medium: str, head: Plug, tail: Plug, legs: int, infiniband: bool) -> Part:
    """Return the copper cable from one `head` plug to `legs` plugs of the kind `tail`."""
    ends = f"{head.lanes * head.lane_speed:g}G {head.name}"
    if legs > 1 or tail.name != head.name:
        ends += f" to {legs}x {tail.name}" if legs > 1 else f" to {tail.name}"
    suffix, protocol = _protocol(infiniband, head.lane_speed)
    kind = f"{medium} splitter" if legs > 1 else medium
    return Part("dac", _id(medium, ends, suffix), f"{kind}, {ends}{protocol}")


def patch_cable(medium: str) -> Part:
    """Return the twisted-pair cable of this medium, with RJ45 plugs."""
    return Part("patch-cable", _id(medium), f"{medium}, RJ45")
