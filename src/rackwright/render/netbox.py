"""CSV files for NetBox's bulk import, numbered in the order that it needs them."""

from collections.abc import Iterator

from rackwright.plan import ClusterPlan
from rackwright.render.inputs import File, Inputs
from rackwright.render.sheets import Row, to_csv

_MAKER, _GREY = "Generic", "9e9e9e"
_STATUSES = {"spare": "inventory", "maintenance": "offline"}
_MANAGEMENT, _BMC = "management", "bmc"
"""Interfaces that hold an address, whatever ports are under them."""

_Device = tuple[str, str, str, str, str | None, str]
"""Name, role, model, status, serial and description."""
_Tables = dict[str, tuple[str, list[Row]]]
"""Each file's headings and rows, by its name."""


def _slug(name: str) -> str:
    return name.lower().replace(".", "-")


def _devices(cluster: ClusterPlan) -> Iterator[_Device]:
    for node in cluster.nodes:
        status, note = _STATUSES.get(node.state, "active"), " ".join(node.description.split())
        yield node.name, node.role, node.server, status, node.serial, note[:200]
    for switch in cluster.switches:
        yield switch.name, switch.tier, switch.model, "active", None, ""


def _addresses(cluster: ClusterPlan) -> Iterator[tuple[str | None, str, str, bool]]:
    """Yield each address with its device, its interface, and whether it is the primary one."""
    for node in cluster.nodes:
        yield node.address, node.name, _MANAGEMENT, True
        yield node.bmc, node.name, _BMC, False
    for switch in cluster.switches:
        yield cluster.management_of(switch)[0], switch.name, _MANAGEMENT, True
        yield (
            switch.loopback and f"{switch.loopback.partition('/')[0]}/32",
            switch.name,
            "lo",
            False,
        )
    for cable in cluster.cables:
        ends = (
            (cable.a, cable.b)
            if cable.fabric in ("compute", "storage")
            or cable.a.device not in cluster.once(_nodes, "")
            else ()
        )
        yield from ((end.address, end.device, end.port, False) for end in ends)


def _nodes(cluster: ClusterPlan, _: str) -> set[str]:
    return {node.name for node in cluster.nodes}


def files(inputs: Inputs) -> Iterator[File]:
    """Yield a CSV file for each kind of NetBox object, numbered in the order of import."""
    devices = list(_devices(inputs.cluster))
    known = {device[0] for device in devices}
    tables = _device_tables(inputs.cluster, devices) | _network_tables(inputs.cluster, known)
    for number, (name, (header, rows)) in enumerate(tables.items(), 1):
        yield f"netbox/{number:02}-{name}.csv", to_csv(header.split(), rows)


def _device_tables(cluster: ClusterPlan, devices: list[_Device]) -> _Tables:
    site, places = cluster.name, cluster.places
    heights = {name: entry.units for name, entry in cluster.catalog.servers.items()}
    heights |= {name: entry.units for name, entry in cluster.catalog.switches.items()}
    return {
        "sites": ("name slug status", [(site, site, "active")]),
        "manufacturers": ("name slug", [(_MAKER, _slug(_MAKER))]),
        "device-roles": (
            "name slug color",
            [(role, role, _GREY) for role in sorted({d[1] for d in devices})],
        ),
        "device-types": (
            "manufacturer model slug u_height",
            [
                (_MAKER, model, _slug(model), heights[model])
                for model in sorted({d[2] for d in devices})
            ],
        ),
        "racks": (
            "site name status width u_height",
            [(site, r.name, "active", 19, r.spec.units) for r in cluster.racks],
        ),
        "devices": (
            "name role device_type status serial description manufacturer site rack position face",
            [
                (*d, _MAKER, site, places[d[0]].rack.name, places[d[0]].unit, "front")
                for d in devices
            ],
        ),
    }


def _network_tables(cluster: ClusterPlan, known: set[str]) -> _Tables:
    """Return the tables of interfaces, addresses and cables, for the devices in `known`."""
    site = cluster.name
    cables = [
        (c, run)
        for c, run in zip(cluster.cables, cluster.cable_runs, strict=True)
        if {c.a.device, c.b.device} <= known
    ]
    # NetBox takes an address once, and a switch's side of a subnet is on many ports.
    addresses = {
        row[0]: row for row in reversed(list(_addresses(cluster))) if row[0] and row[1] in known
    }
    ports: dict[tuple[str, str], Row] = {
        (d, port): ("virtual", None) for _, d, port, _ in addresses.values()
    }
    ports |= {
        (end.device, end.port): ("other", c.speed * 10**6) for c, _ in cables for end in (c.a, c.b)
    }
    return {
        "interfaces": (
            "device name type speed",
            [(*key, *rest) for key, rest in sorted(ports.items())],
        ),
        "prefixes": (
            "prefix status description",
            [
                (p, "active", f"{site} {use}")
                for use, prefixes in cluster.ranges.items()
                for p in prefixes
            ],
        ),
        "ip-addresses": (
            "address device interface is_primary status",
            [(*row, "active") for row in reversed(addresses.values())],
        ),
        "cables": (
            "side_a_device side_a_name side_b_device side_b_name "
            "side_a_type side_b_type status length length_unit",
            [
                (*c.a[:2], *c.b[:2], "dcim.interface", "dcim.interface", "planned", run.metres, "m")
                for c, run in cables
            ],
        ),
    }
