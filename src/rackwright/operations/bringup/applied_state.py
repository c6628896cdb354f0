"""What a node remembers of each role that has finished on it.

The roles' modules each return commands that show what they keep in order: a file's checksum, a
package's hold, a unit's state. The record holds those commands, what they printed, and the role's
inputs. While all three are the same, running the role again would change nothing.
"""

import shlex
from collections.abc import Iterable, Mapping

FOLDER = "/var/lib/rackwright/applied"
_ALWAYS = "uname -r && cat /etc/os-release"  # a new kernel needs its headers and modules
_LOOK = "sh {}.watch 2>&1 </dev/null | sha256sum | cut -c-64"

READ = [
    "sh",
    "-c",
    f"cd {FOLDER} || exit 0; for seen in *.seen; do role=${{seen%.seen}}; "
    f"echo $role $(cat $seen) $({_LOOK.format('$role')}) & done; wait",
]


def parse(text: str) -> dict[str, str | None]:
    """Return each recorded role's inputs, or None if what the role manages has changed since."""
    rows = [row for line in text.splitlines() if len(row := line.split()) == 4]
    return {role: inputs if then == now else None for role, inputs, then, now in rows}


def record(roles: Mapping[str, tuple[str, Iterable[str]]]) -> str:
    """Return a shell script that records each role's inputs and commands."""
    lines = ["set -e", "umask 077", f"mkdir -p {FOLDER}", f"cd {FOLDER}"]
    for role, (inputs, commands) in roles.items():
        # A command that fails never prints the same twice.
        watch = "\n".join(f"{{ {c}; }} || date +%s%N" for c in dict.fromkeys((_ALWAYS, *commands)))
        lines += [
            f"rm -f {role}.seen",
            f"printf '%s\\n' {shlex.quote(watch)} >{role}.watch",
            f"echo {inputs} $({_LOOK.format(role)}) >{role}.seen",
        ]
    return "\n".join([*lines, ""])
