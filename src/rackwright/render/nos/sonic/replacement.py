"""The commands that take a SONiC switch from one config_db to another."""

import json
import shlex
from collections import defaultdict

from rackwright.render.nos import Shell, text_diff
from rackwright.render.nos.guard import GuardedChange
from rackwright.render.nos.sonic import evpn
from rackwright.render.nos.sonic.config import Tables, dump
from rackwright.render.nos.sonic.secret_rows import Marks, loads
from rackwright.render.nos.status import json_in, understanding
from rackwright.render.nos.timed import TimedChange

READ = "sonic-cfggen -d --print-data"
_RELOAD = "config reload -y -f"
_SAVE = "config save -y"
_WATCHDOG = "PFC_WD"
_READ_AT_START = ("frr_mgmt_framework_config", "docker_routing_config_mode")
"""The bgp container chooses its configuration daemon by these, and only when it starts."""
_SNMP_TABLES = ("SNMP", "SNMP_USER", "SNMP_COMMUNITY")
_SECRET_TABLES = ("SNMP_COMMUNITY", "NTP_KEY")
"""No field's name shows that these hold secrets."""


def parse(output: str) -> Tables:
    """Return the tables of a printed config_db, in a form that `config replace` takes."""
    with understanding("config_db"):
        tables: Tables = json_in(output)
        # `config replace` ignores this entry, and refuses an empty table.
        return {name: rows for name, rows in tables.items() if rows and name != "bgpraw"}


def difference(current: Tables, wanted: Tables) -> str:
    """Return a unified diff of two config_dbs. Of a secret table, it shows only that it differs."""
    current, wanted = _comparable(current), _comparable(wanted)
    for name in _SECRET_TABLES:
        if current.pop(name, None) != wanted.pop(name, None):
            wanted[name] = {"(hidden)": {}}
    return text_diff("config_db", dump(current), dump(wanted))


def _comparable(db: Tables) -> Tables:
    """Return the tables without the default field that `pfcwd` adds to each row that it writes."""
    rows = {
        name: {k: v for k, v in row.items() if (k, v) != ("pfc_stat_history", "disable")}
        for name, row in db.get(_WATCHDOG, {}).items()
    }
    return {name: table for name, table in (db | {_WATCHDOG: rows}).items() if table}


def guarded(
    shell: Shell, current: Tables, wanted: Tables, marks: Marks, then: str = ""
) -> TimedChange:
    """Return the change from the config_db `current` to `wanted`, undone unless it is confirmed.

    Nothing is saved before the confirmation, so a reboot rolls the change back too.

    `then` runs once it is saved.
    """
    apply, undo, files = _scripts(current, wanted, marks)
    old_unit, new_unit = (evpn.installer(evpn.unit_for(db)) for db in (current, wanted))
    return GuardedChange(
        shell,
        apply=f"{apply}\n{new_unit}",
        undo=f"{undo}\n{old_unit}",
        after_boot=old_unit,
        save=f"{_SAVE}\n{then}",
        files=files,
    )


def _scripts(current: Tables, wanted: Tables, marks: Marks) -> tuple[str, str, dict[str, str]]:
    """Return the scripts that apply and undo the change, and the files that they read."""
    if _needs_reload(current, wanted):
        files = {"wanted.json": dump(wanted), "found.json": dump(current)}
        apply, undo = (f'{_RELOAD} "$PWD/{name}"' for name in files)
        return apply, undo, files
    apply, wanted_files = _gently(current, wanted, marks, "wanted")
    undo, found_files = _gently(wanted, current, marks, "found")
    files = wanted_files | found_files | {"whole.json": dump(current)}
    # A reload restarts every service, but depends on nothing that the change has left half done.
    fallback = f'sh -ec {shlex.quote(undo)} || {_RELOAD} "$PWD/whole.json"'
    return apply, fallback, files


def _needs_reload(current: Tables, wanted: Tables) -> bool:
    """Return whether the change takes a `config reload`, which it does if buffers change.

    `config replace` refuses most changes of buffers, and swss reads their model as it starts.
    """

    def buffers(db: Tables) -> tuple[object, ...]:
        model = db["DEVICE_METADATA"]["localhost"].get("buffer_model")
        return model, db.get("BUFFER_POOL"), db.get("BUFFER_PROFILE")

    return buffers(current) != buffers(wanted)


def _gently(current: Tables, wanted: Tables, marks: Marks, name: str) -> tuple[str, dict[str, str]]:
    """Return a script that needs no reload, and its files, whose names start with `name`."""
    steps = loads(current, wanted, marks)
    script, replaced = _steps(current, steps.replaced, f"{name}.json")
    lines, files = [script], {f"{name}.json": replaced}
    for place, part, rows in ((0, "before", steps.before), (2, "after", steps.after)):
        if rows:
            files[f"{name}-{part}.json"] = dump(rows)
            lines.insert(place, f'config load -y "$PWD/{name}-{part}.json"')
    # snmpd reads its users only when it starts, and `config replace` does not restart it.
    if any(current.get(table) != wanted.get(table) for table in _SNMP_TABLES):
        lines += ["systemctl reset-failed snmp", "systemctl restart snmp"]
    return "\n".join(lines), files


def _steps(current: Tables, wanted: Tables, file: str) -> tuple[str, str]:
    """Return a script, and the content of its `file`.

    `config replace` makes the smallest change, but refuses to create the watchdog's table, and on
    some platforms to touch it. So the file has that table as the script has left it by then.
    """
    old, new = (_comparable(db).get(_WATCHDOG, {}) for db in (current, wanted))
    changed = sorted(name for name in old | new if old.get(name) != new.get(name))
    ports = [name for name in changed if name != "GLOBAL"]
    left = {name: row for name, row in current.get(_WATCHDOG, {}).items() if name not in changed}
    lines = [shlex.join(["pfcwd", "stop", *ports])] if ports else []
    if "GLOBAL" in changed:
        lines.append(f"sonic-db-cli CONFIG_DB del '{_WATCHDOG}|GLOBAL'")
        if settings := new.get("GLOBAL"):
            left["GLOBAL"] = settings
            lines += _global_commands(settings)
    lines.append(f'config replace "$PWD/{file}"')
    alike = defaultdict(list)
    for port in (port for port in ports if port in new):
        alike[json.dumps(new[port], sort_keys=True)].append(port)
    lines += [_start_command(new[names[0]], names) for names in alike.values()]
    before, after = (db["DEVICE_METADATA"]["localhost"] for db in (current, wanted))
    if any(before.get(key) != after.get(key) for key in _READ_AT_START):
        lines += ["systemctl reset-failed bgp", "systemctl restart bgp"]
    replaced = {name: rows for name, rows in (wanted | {_WATCHDOG: left}).items() if rows}
    return "\n".join(lines), dump(replaced)


def _global_commands(settings: dict[str, str]) -> list[str]:
    commands = {"POLL_INTERVAL": "interval", "BIG_RED_SWITCH": "big_red_switch"}
    return [
        shlex.join(["pfcwd", c, settings[key]]) for key, c in commands.items() if key in settings
    ]


def _start_command(row: dict[str, str], ports: list[str]) -> str:
    words = ["pfcwd", "start"]
    for field in ("action", "restoration_time"):
        words += [f"--{field.replace('_', '-')}", row[field]] if field in row else []
    words += ["--pfc-stat-history"] if row.get("pfc_stat_history") == "enable" else []
    return shlex.join([*words, *ports, row["detection_time"]])
