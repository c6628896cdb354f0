"""Merges Rackwright's tables into the config_db that a SONiC switch has.

It needs only the standard library, so that it can also run on the switch.
"""

from collections import defaultdict
from typing import Any

Row = dict[str, Any]
Tables = dict[str, dict[str, Row]]

MERGED = (
    "DEVICE_METADATA", "FEATURE", "PORT", "BREAKOUT_CFG", "MGMT_PORT", "MGMT_INTERFACE",
    "ROUTE_MAP", "ROUTE_MAP_SET",
)  # fmt: skip
"""Tables that the platform or the site fills too. In any other of ours, ours is all there is."""
CLEARED = (
    "INTERFACE", "VLAN", "VLAN_MEMBER", "VLAN_INTERFACE", "STATIC_ROUTE", "VRF",
    "PORTCHANNEL", "PORTCHANNEL_MEMBER", "MCLAG_DOMAIN", "MCLAG_INTERFACE", "MCLAG_UNIQUE_IP",
    "BGP_NEIGHBOR", "BGP_NEIGHBOR_AF", "ROUTE_REDISTRIBUTE",
    "VXLAN_TUNNEL", "VXLAN_TUNNEL_MAP", "VXLAN_EVPN_NVO",
)  # fmt: skip
"""Ours even where the plan has no row for them."""
_PORT_BUFFERS = (
    "BUFFER_PG", "BUFFER_QUEUE",
    "BUFFER_PORT_INGRESS_PROFILE_LIST", "BUFFER_PORT_EGRESS_PROFILE_LIST",
)  # fmt: skip
_LOSSLESS_POOL = "ingress_lossless_pool"


class UnfitSwitchError(ValueError):
    """The switch would take the configuration, but could not do what it says."""


def merge(ours: Tables, current: Tables) -> Tables:
    """Return the whole config_db that the switch is to have."""
    _require_support(ours, current)
    wanted = {name: rows for name, rows in current.items() if name not in CLEARED}
    for name, rows in ours.items():
        before = current.get(name, {}) if name in MERGED else {}
        wanted[name] = before | {key: before.get(key, {}) | row for key, row in rows.items()}
    planned = ours.get("PORT", {})
    for name, kept in _platform_fields(planned, current.get("PORT", {})).items():
        wanted["PORT"][name] |= kept
    if "CABLE_LENGTH" in ours and "BUFFER_POOL" not in ours:
        _fit_platform_buffers(wanted, ours)
    taken = {lane for name in planned for lane in _lanes(wanted["PORT"][name])}
    ports = wanted.get("PORT", {})
    swallowed = {name for name in ports.keys() - planned if taken & set(_lanes(ports[name]))}
    return {name: rows for name, rows in _without(wanted, swallowed).items() if rows}


def _require_support(ours: Tables, current: Tables) -> None:
    if "MCLAG_DOMAIN" in ours and "iccpd" not in current.get("FEATURE", {}):
        raise UnfitSwitchError(
            "this SONiC image has no iccpd, which bonds to two switches need. "
            "Install one that was built with INCLUDE_ICCPD=y, or give the network 'bond: false'"
        )
    pools = ours.get("BUFFER_POOL") or current.get("BUFFER_POOL", {})
    if "CABLE_LENGTH" in ours and _LOSSLESS_POOL not in pools:
        raise UnfitSwitchError(
            f"the switch has no {_LOSSLESS_POOL}, so RoCE would lose packets. "
            "Run 'config qos reload' on it, with a hardware SKU that has buffer tables"
        )


def _lanes(port: Row) -> list[str]:
    return [lane.strip() for lane in port.get("lanes", "").split(",") if lane]


def _by_cage(ports: dict[str, Row]) -> dict[str, list[str]]:
    cages = defaultdict(list)
    for name in sorted(ports, key=lambda name: (len(name), name)):
        cages[ports[name].get("index", "")].append(name)
    return cages


def _platform_fields(planned: dict[str, Row], current: dict[str, Row]) -> dict[str, Row]:
    """The switch knows its own lanes and aliases better than the catalogue does."""
    kept: dict[str, Row] = {}
    cages = _by_cage(current)
    for names in _by_cage(planned).values():
        first = current.get(names[0], {})
        present = cages[first["index"]] if "index" in first else [n for n in names if n in current]
        lanes = [lane for name in present for lane in _lanes(current[name])]
        width = len(_lanes(planned[names[0]]))
        for part, name in enumerate(names):
            if len(_lanes(current.get(name, {}))) == width:
                kept[name] = {
                    k: v for k, v in current[name].items() if k in ("lanes", "alias", "index")
                }
            elif len(lanes) == width * len(names):
                kept[name] = {"lanes": ",".join(lanes[part * width : (part + 1) * width])}
                kept[name] |= {"index": first["index"]} if "index" in first else {}
    return kept


def _fit_platform_buffers(wanted: Tables, ours: Tables) -> None:
    """Give a new link its cage's buffers, and keep only the planned lossless group."""
    priorities = {p: row["pfc_enable"] for p, row in ours["PORT_QOS_MAP"].items() if p != "global"}
    firsts = {name: names[0] for names in _by_cage(ours["PORT"]).values() for name in names}
    is_dynamic = wanted["DEVICE_METADATA"]["localhost"].get("buffer_model") == "dynamic"
    for table in _PORT_BUFFERS:
        by_port: Tables = defaultdict(dict)
        for key, row in wanted.get(table, {}).items():
            port = key.partition("|")[0]
            by_port[port][key.removeprefix(port)] = row
        for port, priority in priorities.items():
            rows = by_port[port] or by_port[firsts[port]]
            if table == "BUFFER_PG":
                # In the traditional model, the switch adds the lossless group's row by itself.
                group = {"profile": "NULL"} if is_dynamic else by_port[port].get(f"|{priority}")
                rows = {rest: row for rest, row in rows.items() if rest == "|0"}
                rows |= {f"|{priority}": group} if group else {}
            by_port[port] = rows
        wanted[table] = {p + rest: row for p, rows in by_port.items() for rest, row in rows.items()}


def _without(db: Tables, ports: set[str]) -> Tables:
    """A row that names a port which is gone would make the whole config_db invalid."""

    def cleaned(row: Row) -> Row:
        return {
            field: [item for item in value if item not in ports]
            if isinstance(value, list)
            else value
            for field, value in row.items()
            if field not in ports
        }

    if not ports:
        return db
    return {
        name: {key: cleaned(row) for key, row in rows.items() if ports.isdisjoint(key.split("|"))}
        for name, rows in db.items()
    }
