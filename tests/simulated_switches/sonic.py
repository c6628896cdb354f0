"""Simulated SONiC, after sonic-utilities (config, pfcwd, intfutil) and the bgp container.

`config replace` is that of a platform which its validators do not list, and so refuses any change
to the watchdog. The rollback unit's script is really run.
"""

import copy
import json
import re
import uuid
from pathlib import Path

from rackwright.render.nos.trees import combined
from simulated_switches.base import ROUTE
from simulated_switches.linux import LinuxSwitch, ProgramError

_UNIT = "rackwright-rollback.service"
FACTORY = {
    "DEVICE_METADATA": {"localhost": {"hostname": "sonic", "bgp_asn": "65100"}},
    "PORT": {"Ethernet0": {"lanes": "0,1,2,3,4,5,6,7", "admin_status": "up"}},
    "BGP_NEIGHBOR": {"10.0.0.1": {"asn": "65200"}},
    "BUFFER_POOL": {"ingress_lossless_pool": {"mode": "dynamic", "type": "ingress"}},
    "TACPLUS": {"global": {"passkey": "site-secret"}},
}


class Sonic(LinuxSwitch):
    def __init__(self, version="202505.1-0a1b2c3"):
        super().__init__()
        self.write("etc/sonic/sonic_version.yml", f"---\nbuild_version: '{version}'\n")
        (self.root / "etc/systemd/system").mkdir(parents=True)
        self.saved = copy.deepcopy(FACTORY)
        self.syslog = []
        """`config replace` logs its patch."""
        self.refuses = None
        """A word that makes `config replace` fail after it has changed the host's name."""
        self.reload_refuses_too = True
        self._unit, self._enabled, self._slept = None, False, 0
        self.reboot()

    def reboot(self):
        self.end_processes()
        self.running = copy.deepcopy(self.saved)
        self.write("proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")
        self._start_bgp()
        if self._enabled:
            self._start_unit()
            self.catch_up()

    def add_route(self):
        self.running.setdefault("STATIC_ROUTE", {})[f"default|{ROUTE}"] = {"blackhole": "true"}
        self.run_config("save", "-y")

    def ports(self):
        return list(self.running["PORT"])

    def catch_up(self):
        verdict = self.root / "var/lib/rackwright/switch/change/verdict"
        while self._unit and self._unit.poll() is None:
            self.serve(lambda: self.asleep or self._unit.poll() is not None)
            if self.asleep:
                if self._slept >= self.time and not verdict.is_symlink():
                    return
                self._slept += 1
                call, self.asleep = self.asleep, None
                self.reply(call, "")

    run_sleep = None

    def run_systemctl(self, *words):
        match [word for word in words if word != "--quiet"]:
            case ["enable", unit] if unit == _UNIT:
                self._enabled = True
            case ["restart", unit] if unit == _UNIT:
                self._start_unit()
            case ["restart", "bgp"]:
                self._start_bgp()
            case ["daemon-reload"]:
                pass
            case ["enable" | "restart" | "disable", *_, "rackwright-evpn.service"]:
                if not (self.root / "etc/systemd/system" / words[-1]).exists():
                    raise ProgramError(f"Unit {words[-1]} not found.")
            case ["reset-failed", "bgp" | "snmp"] | ["restart", "snmp"]:
                pass
            case _:
                raise ProgramError(f"not simulated: {words}")

    def _start_unit(self):
        text = (self.root / "etc/systemd/system" / _UNIT).read_text()
        settings = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
        if Path(settings["ConditionPathExists"]).exists():
            self._unit, self._slept = self.spawn(settings["ExecStart"]), self.time

    def _start_bgp(self):
        metadata = self.running["DEVICE_METADATA"]["localhost"]
        self._reads_vrf_rows = metadata.get("frr_mgmt_framework_config") == "true"

    def run_sonic_cfggen(self, *words):
        assert words == ("-d", "--print-data")
        return json.dumps(self.running, indent=4)

    def run_config(self, *words):
        match words:
            case ["save", "-y"]:
                self.saved = copy.deepcopy(self.running)
            case ["reload", "-y", "-f", path]:
                if self.reload_refuses_too:
                    self._refuse(Path(path).read_text())
                self.running = json.loads(Path(path).read_text())
                self._start_bgp()
            case ["load", "-y", path]:
                loaded = combined(self.running, json.loads(Path(path).read_text()))
                self.running = {
                    table: {key: row for key, row in rows.items() if row is not None}
                    for table, rows in loaded.items()
                }
                self._drop_empty_tables()
            case ["replace", path]:
                target = json.loads(Path(path).read_text())
                self.syslog += _patch(self.running, target)
                self._replace(target)
            case _:
                raise ProgramError(f"not simulated: {words}")

    def _replace(self, target):
        for table in ("PFC_WD", "BUFFER_POOL"):
            if target.get(table) != self.running.get(table):
                raise ProgramError(f"Modification of {table} table is illegal")
        if not all(target.values()):
            raise ProgramError("given patch is not valid because it will result in empty tables")
        if set(target.get("PFC_WD", ())) - {"GLOBAL", *target["PORT"]}:
            raise ProgramError("Data Loading Failed: invalid leafref value")
        self.running["DEVICE_METADATA"] = target["DEVICE_METADATA"]
        self._refuse(str(target))
        self.running = target

    def _refuse(self, text):
        if self.refuses and self.refuses in text:
            raise ProgramError('Invalid config: {"passkey": "site-secret"}')

    def run_pfcwd(self, command, *words):
        table, words = self.running.setdefault("PFC_WD", {}), list(words)
        if command == "interval":
            if any(int(row.get("detection_time", 9999)) < int(words[0]) for row in table.values()):
                raise ProgramError("unable to use polling interval")
            table.setdefault("GLOBAL", {})["POLL_INTERVAL"] = words[0]
        elif command == "stop":
            for port in set(words) & set(self.ports()):
                table.pop(port, None)
        else:
            assert command == "start"
            row = {"detection_time": words.pop(), "pfc_stat_history": "disable"}
            while words[0] in ("--action", "--restoration-time"):
                row[words[0][2:].replace("-", "_")], words = words[1], words[2:]
            if set(words) - set(self.ports()):
                raise ProgramError("Failed to run command, invalid options")
            lossless = self.running.get("PORT_QOS_MAP", {})
            table |= {port: dict(row) for port in words if "pfc_enable" in lossless.get(port, ())}
        self._drop_empty_tables()

    def run_sonic_db_cli(self, database, command, key):
        assert (database, command) == ("CONFIG_DB", "del")
        table, row = key.split("|")
        self.running.get(table, {}).pop(row, None)
        self._drop_empty_tables()

    def _drop_empty_tables(self):
        self.running = {name: rows for name, rows in self.running.items() if rows}

    def run_vtysh(self, _, command):
        # bgpcfgd reads rows that are keyed by an address, and frrcfgd those that name a VRF too.
        rows = [
            k for k in self.running.get("BGP_NEIGHBOR", ()) if ("|" in k) == self._reads_vrf_rows
        ]
        is_up = self._reads_vrf_rows and not self.has_lost("bgp")
        state = {"state": "Established", "pfxRcd": 4} if is_up else {"state": "Active"}
        if "neighbors" in command:
            peer = {"bgpState": state["state"], "bgpTimerHoldTimeMsecs": 1000 * self.hold_time}
            peers = {row.split("|")[-1]: peer for row in rows}
            return json.dumps({"default": {"vrfId": 0, "vrfName": "default"} | peers})
        summary = {"ipv4Unicast": {"peers": {row.split("|")[-1]: state for row in rows}}}
        return json.dumps({"default": summary} if "vrf all" in command else summary)

    def run_show(self, *words):
        assert words == ("interfaces", "status")
        rows = [("Interface", "Oper", "Admin", "Type"), ("-" * 12, "-" * 6, "-" * 7, "-" * 17)]
        for name, port in self.running["PORT"].items():
            admin = port.get("admin_status", "down")
            rows.append((name, admin if self.is_up(name) else "down", admin, "QSFP28 or later"))
        return "".join("{:>12}  {:>6}  {:>7}  {:>17}\n".format(*row) for row in rows)


def _patch(old, new, path=""):
    """A JSON patch has the path of what goes, and the path and value of what comes."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [f"{path} {new}"]
    return [
        line for key in old | new for line in _patch(old.get(key), new.get(key), f"{path}/{key}")
    ]
