"""The machine is the one that was meant, and its base system holds."""

from __future__ import annotations

from collections.abc import Iterator

from rackwright.agent.check import LIKE_PEERS, Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers import settings
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import matching
from rackwright.core.systems import SYSTEMS, system_name

ROOT_GIB = 5
CLOCK_SECONDS = 2
_RELEASE, _ENFORCE, _CMDLINE = "/etc/os-release", "/sys/fs/selinux/enforce", "/proc/cmdline"
_KERNEL, _DMI = "/proc/sys/kernel/osrelease", "/sys/class/dmi/id"
_SERIALS = [f"{_DMI}/{part}_serial" for part in ("product", "chassis", "board")]
_OWNED = "cat /var/lib/rackwright/files/*.sha256 | sha256sum --check --quiet --strict"
_KEYS_ONLY = {"passwordauthentication": "no", "kbdinteractiveauthentication": "no"}


def _path(setting: str) -> str:
    return "/proc/sys/" + setting.replace(".", "/")


def _system(facts: Facts) -> str:
    release = settings.shell_variables(facts.required(_RELEASE))
    return system_name(release["ID"], release.get("VERSION_ID", ""))


def _has_selinux(facts: Facts) -> bool:
    return _system(facts) in SYSTEMS and not SYSTEMS[_system(facts)].apt


@check("os", lambda state: Needs(files=[_RELEASE, _ENFORCE]), "preflight")
def supported(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """A supported system, the spec's if it names one, and SELinux enabled where it belongs."""
    actual = _system(facts)
    any_known = actual if actual in SYSTEMS else " or ".join(SYSTEMS)
    yield "operating system", state.system.os or any_known, actual
    if _has_selinux(facts):  # turning it on takes a relabelling of every file
        yield "SELinux", "enabled", "disabled" if facts.file(_ENFORCE) is None else "enabled"


@check(
    "serial",
    lambda state: Needs(files=_SERIALS) if state.serial else None,
    "preflight",
    adopted=True,
)
def serial(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The serial number is the spec's."""
    serials = [text.strip() for path in _SERIALS if (text := facts.file(path))]
    same = str(state.serial).lower() in map(str.lower, serials)
    yield "serial number", state.serial, state.serial if same else next(iter(serials), None)


@check("root-space", lambda state: Needs({"df": ["df", "--output=avail", "-BG", "/"]}), "preflight")
def root_space(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """5 GiB are free on the root file system."""
    free, enough = int(facts.output("df").split()[-1].rstrip("G")), f"{ROOT_GIB} GiB or more"
    yield "free space on /", enough, enough if free >= ROOT_GIB else f"{free} GiB"


@check("hostname", lambda state: Needs(files=["/etc/hosts", "/etc/hostname"]), "base")
def hostname(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The host name, now and at boot, and its line in /etc/hosts."""
    yield "host name", state.name, facts.hostname.partition(".")[0]
    saved = (facts.file("/etc/hostname") or "").strip().partition(".")[0]
    yield "host name at boot", state.name, saved or None
    line = f"{state.address.partition('/')[0]} {state.name}"
    yield "/etc/hosts", line, line if line in facts.required("/etc/hosts").splitlines() else None


@check("sysctl", lambda s: Needs(files=list(map(_path, s.sysctls))) if s.sysctls else None, "base")
def sysctl(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each kernel setting of the plan."""
    for setting, value in state.sysctls.items():
        actual = facts.file(_path(setting))
        yield setting, " ".join(value.split()), actual and " ".join(actual.split())


def _arguments(state: NodeState) -> Needs | None:
    return Needs(files=[_CMDLINE]) if state.system.kernel_arguments else None


@check("kernel-arguments", _arguments, "base")
def kernel_arguments(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The running kernel has the plan's arguments."""
    given = facts.required(_CMDLINE).split()
    for argument in state.system.kernel_arguments:
        yield "kernel command line", argument, argument if argument in given else None


@check("kernel", lambda state: Needs(files=[_KERNEL]), adopted=True)
def kernel(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The kernel's release is its peers'."""
    yield "kernel", LIKE_PEERS, settings.kernel_release(facts.required(_KERNEL))


@check("bios", lambda state: Needs(files=[f"{_DMI}/bios_version"]), adopted=True)
def bios(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The BIOS version is its peers'."""
    version = facts.reading(f"{_DMI}/bios_version")  # a machine without DMI tables has no such file
    yield "BIOS", LIKE_PEERS, "none reported" if version is None else matching(r".*\w.*", version)


@check("clock", lambda state: Needs(), adopted=True)
def clock(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The clock is within 2 s of the machine that asks."""
    offset, close = facts.clock_offset, f"within {CLOCK_SECONDS} s of this machine's"
    side = "ahead" if offset > 0 else "behind"
    yield "clock", close, close if abs(offset) <= CLOCK_SECONDS else f"{abs(offset):.0f} s {side}"


@check("time-sync", lambda state: Needs({"chronyc": ["chronyc", "-c", "tracking"]}))
def time_sync(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """chrony is synchronised."""
    leap = facts.output("chronyc").strip().rpartition(",")[2]
    in_step = leap in ("Normal", "Insert second", "Delete second")
    yield (
        "chrony",
        "synchronised",
        "synchronised" if in_step else matching("Not synchronised", leap),
    )


@check("ssh", lambda s: Needs({"sshd": ["sshd", "-T"]}) if s.system.harden_ssh else None)
def ssh(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """sshd takes keys only."""
    options = dict(line.partition(" ")[::2] for line in facts.output("sshd").splitlines())
    for key, value in _KEYS_ONLY.items():
        yield f"sshd {key}", value, options.get(key)


@check("selinux", lambda s: Needs(files=[_RELEASE, _ENFORCE, "/etc/selinux/config"]), "base")
def selinux(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """SELinux enforces, now and at boot."""
    if _has_selinux(facts):
        modes = {"1": "enforcing", "0": "permissive", None: "disabled"}
        yield "SELinux", "enforcing", modes[facts.file(_ENFORCE)]
        saved = settings.shell_variables(facts.required("/etc/selinux/config"))
        yield "SELinux at boot", "enforcing", saved.get("SELINUX")


@check(
    "audit", lambda s: Needs({"auditctl": ["auditctl", "-l"]}) if s.system.audit else None, "base"
)
def audit(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The audit rules are loaded."""
    for key in ("accounts", "sudo", "ssh", "modules"):
        loaded = f"rackwright-{key}" in facts.output("auditctl")
        yield f"audit rules for {key}", "loaded", "loaded" if loaded else None


@check("managed-files", lambda state: Needs({"sha256sum": ["sh", "-c", _OWNED]}))
def managed_files(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Every file that the roles wrote is unchanged.

    An edit that takes effect only at the next boot shows here first.
    """
    lines = facts.output("sha256sum", statuses=(0, 1)).splitlines()
    if not lines:
        facts.output("sha256sum")
    for path, _, verdict in (line.rpartition(": ") for line in lines):
        yield path, "as bring-up wrote it", "missing" if "open" in verdict else "edited"
