"""What a healthy switch of each system answers, written in the forms of public captures."""

import json
import re

from rackwright.core.errors import StepFailedError

MODULE = """\
\tIdentifier                                : 0x19 (OSFP)
\tModule temperature                        : 51.20 degrees C / 124.16 degrees F
\tTransmit avg optical power (Channel 1)    : 1.1000 mW / 0.41 dBm
\tRcvr signal avg optical power(Channel 1)  : 0.7500 mW / -1.25 dBm
\tRcvr signal avg optical power(Channel 2)  : 0.0000 mW / -inf dBm
\tLaser output power high warning threshold : 2.5119 mW / 4.00 dBm
\tLaser output power low warning threshold  : 0.2512 mW / -6.00 dBm
\tModule temperature high warning threshold : 70.00 degrees C / 158.00 degrees F
\tModule temperature low warning threshold  : 0.00 degrees C / 32.00 degrees F
\tLaser rx power high warning threshold     : 2.5119 mW / 4.00 dBm
\tLaser rx power low warning threshold      : 0.1585 mW / -8.00 dBm
"""
ROCE = """\
                    operational  applied
------------------  -----------  --------
mode                lossless     lossless
pfc
  pfc-priority      3
  rx-enabled        enabled
  tx-enabled        enabled
congestion-control
  congestion-mode   ECN
  enabled-tc        0,3
  min-threshold     146.48 KB
  max-threshold     1.43 MB
"""
SMONCTL = "Fan1 (Tray 1 ):  OK\nFan2 (Tray 2 ):  OK\nPSU1      :  OK\nPSU2      :  OK\n"
SENSORS = """\
mlxsw-pci-0100
Adapter: PCI adapter
fan1:        7100 RPM
fan2:        7200 RPM

dps460-i2c-4-58
Adapter: i2c-1-mux (chan_id 3)
vin:         +231.00 V
fan1:        5000 RPM
fan2:           0 RPM

mp2975-i2c-5-62
Adapter: i2c-1-mux (chan_id 4)
vin:          +12.00 V
"""


def _peers(switch):
    return [port.far_ip or port.name for port in switch.with_role("fabric")]


def _bgp(switch):
    peers = {name: {"state": "Established", "pfxRcd": 3} for name in _peers(switch)}
    return {"default": {"ipv4Unicast": {"peers": peers}}}


def _kernel(switch):
    links = [{"ifname": port.name, "flags": ["UP", "LOWER_UP"]} for port in switch.interfaces]
    found = {"ip -json -details link": links}
    for port in switch.interfaces:
        found[f"ethtool {port.name}"] = f"Settings for {port.name}:\n\tSpeed: {port.speed}000Mb/s\n"
        found[f"ethtool --show-fec {port.name}"] = "Configured: Auto\nActive FEC encoding: RS\n"
        found[f"ethtool -m {port.name}"] = MODULE
    return found


def cumulus(switch):
    peers = {name: {"state": "established"} for name in _peers(switch)}
    applied = [{"set": {"vrf": {"default": {"router": {"bgp": {"neighbor": peers}}}}}}]
    return _kernel(switch) | {
        "cat /etc/os-release": "ID=cumulus-linux\nVERSION_ID=5.14.0\n",
        "nv config show -o json": applied,
        "router bgp neighbor -o json": peers,
        "nv show qos roce": ROCE,
        "smonctl": SMONCTL,
    }


def frr(switch):
    red = {"min": 153600, "max": 1536000, "ecn": True}
    found = {"zebra --version": "zebra version 8.4.4\n", "summary json": _bgp(switch)}
    for name in (port.name for port in switch.interfaces):
        found[f"pfc show dev {name}"] = {"prio_pfc": [n == 3 for n in range(8)]}
        found[f"qdisc show dev {name}"] = [
            {"kind": "ets", "root": True, "options": {}},
            {"kind": "red", "parent": "1:2", "offloaded": True, "options": red},
        ]
        found[f"{name}/phys_switch_id"] = "1c34da000000\n"
    return _kernel(switch) | found | {"sensors": SENSORS}


def sonic(switch):
    def dump(rows):
        return {key: {"type": "hash", "value": row} for key, row in rows.items()}

    def each(key, row):
        return dump({key.format(p=port.name, n=n): row(port) for n, port in ports})

    ports, asic = list(enumerate(switch.interfaces, 1)), "ASIC_STATE:SAI_OBJECT_TYPE_"
    table = ["  Interface    Oper    Admin", "-----------  ------  -------"]
    table += [f"{port.name:>11}      up       up" for _, port in ports]
    wred = {
        "SAI_WRED_ATTR_ECN_MARK_MODE": "SAI_ECN_MARK_MODE_ALL",
        "SAI_WRED_ATTR_GREEN_MIN_THRESHOLD": "150000",
        "SAI_WRED_ATTR_GREEN_MAX_THRESHOLD": "1500000",
    }
    names = {
        "COUNTERS_PORT_NAME_MAP": {port.name: f"oid:0x1{n}" for n, port in ports},
        "COUNTERS_QUEUE_NAME_MAP": {f"{port.name}:3": f"oid:0x2{n}" for n, port in ports},
    }
    programmed = {
        "SAI_PORT_ATTR_PRIORITY_FLOW_CONTROL": "8",
        "SAI_PORT_ATTR_FEC_MODE": "SAI_PORT_FEC_MODE_RS",
    }
    queue = {"SAI_QUEUE_ATTR_WRED_PROFILE_ID": "oid:0x31"}
    limits = {"rxpowerlowwarning": "-8.0", "rxpowerhighwarning": "4.0"}
    well = {"presence": "True", "status": "True"}
    return {
        "sonic_version.yml": "build_version: '202505.12-abc'\n",
        "summary json": _bgp(switch),
        "show interfaces status": "\n".join(table),
        "PORT_TABLE|*": each("PORT_TABLE|{p}", lambda p: {"speed": f"{p.speed}000", "fec": "N/A"}),
        "TRANSCEIVER_INFO|*": each("TRANSCEIVER_INFO|{p}", lambda p: {"type": "OSFP"}),
        "TRANSCEIVER_DOM_*": each("TRANSCEIVER_DOM_SENSOR|{p}", lambda p: {"rx1power": "-1.25"})
        | each("TRANSCEIVER_DOM_THRESHOLD|{p}", lambda p: limits),
        "FAN_INFO|*": dump({"FAN_INFO|fan1": well, "FAN_INFO|fan2": well}),
        "PSU_INFO|*": dump({"PSU_INFO|PSU 1": well, "PSU_INFO|PSU 2": well}),
        "COUNTERS_*_NAME_MAP": dump(names),
        "TYPE_PORT:*": each(asic + "PORT:oid:0x1{n}", lambda p: programmed),
        "TYPE_QUEUE:*": each(asic + "QUEUE:oid:0x2{n}", lambda p: queue),
        "TYPE_WRED:*": dump({f"{asic}WRED:oid:0x31": wred}),
    }


def eos(switch):
    def each(row):
        return {port.name: row(port) for port in switch.interfaces}

    def short(port):
        return port.name.replace("Ethernet", "Et")

    peers = {
        f"fe80::1%{short(p)}": {"peerState": "Established"} for p in switch.with_role("fabric")
    }
    light = {"unit": "dBm", "channels": {"1": -1.25}, "threshold": {"lowWarn": -8, "highWarn": 4}}
    profile = "qos profile ROCE\n   uc-tx-queue 3\n      no priority\n      random-detect ecn "
    profile += "minimum-threshold 150 kbytes maximum-threshold 1500 kbytes\n"
    ports = (f"interface {port.name}\n   service-profile ROCE\n" for port in switch.interfaces)
    trays = [{"fans": [{"label": f"{n}/1", "status": "ok"}]} for n in (1, 2)]
    return {
        "show version": {"version": "4.32.1F"},
        "show ip bgp summary": {"vrfs": {"default": {"peers": peers}}},
        "show interfaces status": {
            "interfaceStatuses": each(
                lambda p: {"linkStatus": "connected", "bandwidth": p.speed * 10**9}
            )
        },
        "error-correction": {
            "interfaceErrCorrStatuses": each(lambda p: {"errCorrEncodingStatus": "reedSolomon544"})
        },
        "priority-flow-control": "".join(
            f"{short(port)}   E A W   3   drop   0.2\n" for port in switch.interfaces
        ),
        "show running-config": "!\n".join([profile, *ports, "end\n"]),
        "dom thresholds": {"interfaces": each(lambda p: {"parameters": {"rxPower": light}})},
        "environment cooling": {"fanTraySlots": trays, "powerSupplySlots": []},
        "environment power": {"powerSupplies": {"1": {"state": "ok"}, "2": {"state": "ok"}}},
    }


class Answering:
    """Simulated: a switch's shell that gives the answer whose key is in the command."""

    def __init__(self, switch):
        healthy = {"cumulus": cumulus, "sonic": sonic, "eos": eos, "frr": frr}[switch.nos](switch)
        self.answers = {k: v if isinstance(v, str) else json.dumps(v) for k, v in healthy.items()}
        self.connections = 0

    def change(self, key, old, new):
        """In the first answer whose key has `key`, at the first place."""
        key = next(known for known in self.answers if key in known)
        assert old in self.answers[key], self.answers[key]
        self.answers[key] = self.answers[key].replace(old, new, 1)

    def _answer(self, command):
        keys = (key for key in self.answers if re.search(rf"{re.escape(key)}(?!\w)", command))
        return self.answers.get(next(keys, None))

    def __call__(self, command, stdin=""):
        self.connections += 1
        if stdin == "exit\n":
            return ""
        if command != "sh -s":
            if (said := self._answer(command or stdin)) is None:
                raise StepFailedError(f"{command or stdin}: not found")
            return said
        parts = []
        for asked, mark, name in re.findall(r"(.*) </dev/null.*\\n(\S+) %s.* '(.*)'", stdin):
            said = self._answer(asked)
            parts.append(f"{said or 'not found'}\n{mark} {127 if said is None else 0} {name}\n")
        return "".join(parts)
