"""Records all that a push can change on a Linux switch, and puts it back."""

from rackwright.render.jinja import fill
from rackwright.render.nos import Shell
from rackwright.render.nos.frr.owned import FILES, PORTS, SETTINGS
from rackwright.render.nos.frr.settings import NOT_SHOWN, loader
from rackwright.render.nos.guard import KEPT, GuardedChange, as_root, kept_listing
from rackwright.render.nos.timed import History, TimedChange

RELOAD = "/usr/lib/frr/frr-reload.py"
_RESET = "systemctl reset-failed frr || true\n"
"""FRR's unit refuses a fourth start in three minutes, which a repeated push can need."""
_HEADINGS = {"Lines To Delete": "-", "Lines To Add": "+"}


def guarded(shell: Shell, apply: str, save: str = "") -> TimedChange:
    """Return a change that records the switch's state first, and restores it unless confirmed.

    FRR's files are its saved configuration, so the rollback is needed after a reboot too.
    """
    apply, undo = _RESET + apply, _RESET + _restore("before", with_addresses=True)
    prepare = f"(mkdir before\ncd before\n{_record()})"
    return GuardedChange(shell, apply=apply, undo=undo, save=save, after_boot=undo, prepare=prepare)


def _record() -> str:
    return fill("switches/frr-keep.sh.j2", files=FILES)


def _restore(folder: str, *, with_addresses: bool) -> str:
    values = {"files": FILES, "ports": PORTS, "reload": RELOAD, "with_addresses": with_addresses}
    return fill("switches/frr-restore.sh.j2", folder=folder, loader=loader(), **values)


def running_diff(report: str) -> str:
    """Turn frr-reload's report, which lists commands under two headings, into a diff."""
    lines, mark = [], ""
    for line in report.splitlines():
        if line in _HEADINGS:
            mark = _HEADINGS[line]
        elif mark and line.strip("= "):
            lines.append(f"{mark}{line}")
    return "\n".join(["--- running configuration", *lines]) if lines else ""


class FrrHistory(History):
    def keep(self, name: str, shell: Shell) -> None:
        start = f"umask 077\nrm -rf {KEPT}/draft\nmkdir -p {KEPT}/draft\ncd {KEPT}/draft"
        as_root(shell, f"{start}\n{_record()}mv -T {KEPT}/draft {KEPT}/{name}")

    def listing(self, shell: Shell) -> str:
        return kept_listing(shell)

    def diff(self, name: str, shell: Shell) -> str:
        compare = (
            'tar -xOf files.tar "${file#/}" 2>/dev/null'
            ' | diff -N -U1 --label "$file" --label "$file" "$file" - || [ $? = 1 ]'
        )
        shown = " ".join(file for file in FILES if file != SETTINGS)
        files = as_root(shell, f"cd {KEPT}/{name}\nfor file in {shown}; do {compare}; done")
        if as_root(shell, f"cd {KEPT}/{name}\nfile={SETTINGS}\n{compare}"):
            files += f"--- {SETTINGS}\n{NOT_SHOWN}"
        test = f"[ ! -e running.conf ] || {RELOAD} --test --log-level error running.conf"
        running = running_diff(as_root(shell, f"cd {KEPT}/{name}\n{test}"))
        return "\n".join(filter(None, [files.strip(), running]))

    def stage(self, name: str, shell: Shell) -> TimedChange:
        # The management address may have changed since then, and is not the push's to move.
        return guarded(shell, _restore(f"{KEPT}/{name}", with_addresses=False))
