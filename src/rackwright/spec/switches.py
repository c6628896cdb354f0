"""What a switch has besides its fabric: time, names, logs, monitoring and logins."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.schema import Section
from rackwright.document.tree import as_text
from rackwright.document.types import (
    Address,
    Host,
    Label,
    OneOrMore,
    Prefix,
    PublicKey,
    Settings,
    User,
    matching,
)
from rackwright.spec.access import EnvironmentVariable

PASSWORD_HASH = r"\$6\$(rounds=\d+\$)?[A-Za-z0-9./]{1,16}\$[A-Za-z0-9./]{86}"
"""SHA-512 in the form of crypt(3), the one that every switch system takes."""
PasswordHash = Annotated[
    str,
    matching(
        PASSWORD_HASH,
        "a SHA-512 password hash",
        "make one with 'openssl passwd -6'; the password itself does not belong in a spec",
        echo=False,
    ),
]
Port = Annotated[int, Field(ge=1, le=32767)]
SnmpName = Annotated[
    str, matching(r"[A-Za-z][\w-]{3,31}", "an SNMP user's name", "use 4 to 32 letters and digits")
]
SnmpText = Annotated[
    str,
    matching(
        r"\w([\w ,.:/@()+-]{0,253}[\w.)])?",
        "text that every switch takes",
        "use letters, digits, spaces and , . : / @ ( ) + -",
    ),
]
VrfName = Annotated[str, matching(r"[A-Za-z][\w-]{0,14}", "a VRF's name", "write it like MGMT")]
_ENDS_SESSION = {"end": 3, "abort": 2, "commit": 4, "configure": 4, "write": 2, "copy": 3, "do": 2}
_ENDS_SESSION |= {"reload": 4, "bash": 3}
"""EOS's commands that leave a configuration session or act at once, with their shortest forms."""


def _lines(text: str) -> str:
    lines = [line.rstrip() for line in text.strip("\r\n").splitlines()]
    for line in lines:
        if not re.fullmatch(r"[ -~]*", line):
            raise SpecError("switches take only printable ASCII", "replace the other characters")
        if line in ("END", "END OF MANIFEST", "EOF") or line.startswith("% "):
            raise SpecError(f"a switch would misread the line '{line}'", "indent or reword it")
    return "\n".join(lines)


def _banner(text: str) -> str:
    if "\\" in text:
        raise SpecError("a login prompt would read '\\' as an escape", "leave it out")
    return text


def _inside_session(text: str) -> str:
    for line in text.splitlines():
        word = next(iter(line.lower().split()), "")
        acts = any(c.startswith(word) and len(word) >= n for c, n in _ENDS_SESSION.items())
        if acts or re.fullmatch("exit?", line.lower()):
            raise SpecError(f"'{word}' would get past the timed commit", "remove that line")
    return text


Lines = Annotated[str, AfterValidator(_lines)]


class SyslogServer(Section):
    host: Host
    port: Port = 514
    protocol: Literal["udp", "tcp"] = "udp"

    shorthand = "host"


class SnmpUser(Section):
    """Reads only, with SHA and AES-128."""

    auth_password_env: EnvironmentVariable
    privacy_password_env: EnvironmentVariable


class Snmp(Section):
    users: dict[SnmpName, SnmpUser] = Field(min_length=1)
    location: SnmpText | None = None
    contact: SnmpText | None = None


class LoginServers(Section):
    """Asked in order. Local users can log in while none answers."""

    servers: Annotated[tuple[Address, ...], OneOrMore] = Field(min_length=1, max_length=7)
    key_env: EnvironmentVariable
    port: Port | None = None
    """By default 49 for TACACS+ and 1812 for RADIUS."""


class SwitchUser(Section):
    role: Literal["admin", "read-only"] | None = None
    """By default read-only, except for the accounts that Rackwright may log in to."""
    password_hash: PasswordHash | None = None
    """Only a push uses it. No rendered file has it."""
    password_hash_env: EnvironmentVariable | None = None
    """Keeps the hash out of the spec too."""
    keys: Annotated[tuple[PublicKey, ...], OneOrMore] = Field((), max_length=2)
    absent: bool = False
    """Remove the account."""

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.password_hash and self.password_hash_env:
            raise SpecError("there are two hashes", "remove one", ("password_hash_env",))
        if self.absent and (others := sorted(self.model_fields_set - {"absent"})):
            raise SpecError("an absent user has no settings", "remove it", (others[0],))
        return self


class Extra(Section):
    """Raw configuration, by switch system. `${NAME}` in it stands for a secret's variable."""

    cumulus: Settings = {}
    """What stands under `set` in NVUE's YAML."""
    sonic: Annotated[dict[str, dict[str, dict[str, Any]]], BeforeValidator(as_text)] = {}
    """Tables of config_db."""
    eos: Annotated[Lines, AfterValidator(_inside_session)] = ""
    frr: Lines = ""
    nvos: Lines = ""
    infiniband: Lines = ""
    """For MLNX-OS."""


class SwitchSettings(Section):
    """A key that is left out, or an empty list, leaves that setting to the site."""

    ntp: Annotated[tuple[Host, ...], OneOrMore] = Field((), max_length=8)
    dns: Annotated[tuple[Address, ...], OneOrMore] = Field((), max_length=3)
    syslog: Annotated[tuple[SyslogServer, ...], OneOrMore] = ()
    snmp: Snmp | None = None
    tacacs: LoginServers | None = None
    radius: LoginServers | None = None
    users: dict[User, SwitchUser] = {}
    banner: Annotated[Lines, AfterValidator(_banner)] = ""
    """Shown before login."""
    management_acl: Annotated[tuple[Prefix, ...], OneOrMore] = Field((), max_length=200)
    """The only sources that SSH and SNMP answer."""
    management_vrf: VrfName | None = None
    """Of the management port and these services. By default, the one that the port is in."""
    extra: Extra = Field(default_factory=Extra)

    @model_validator(mode="after")
    def _one_protocol(self) -> Self:
        if self.tacacs and self.radius:
            raise SpecError("a switch asks TACACS+ or RADIUS", "remove one", ("radius",))
        return self

    @model_validator(mode="after")
    def _servers_differ(self) -> Self:
        lists = {"ntp": self.ntp, "dns": self.dns, "syslog": [s.host for s in self.syslog]}
        lists |= {k: v.servers for k in ("tacacs", "radius") if (v := getattr(self, k))}
        for key, servers in lists.items():
            if twice := [server for server in servers if servers.count(server) > 1]:
                raise SpecError(f"{twice[0]} is listed twice", "remove one", (key,))
        return self


class Switches(SwitchSettings):
    """For every switch of the cluster. A fabric's keys go before these, and a switch's first."""

    by_fabric: dict[Literal["compute", "storage", "management", "oob"], SwitchSettings] = {}
    by_name: dict[Label, SwitchSettings] = {}
