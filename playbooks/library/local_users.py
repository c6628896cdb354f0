"""Keeps the spec's accounts. One that leaves the spec is expired, never deleted."""

from __future__ import annotations

import grp
import pwd
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: local_users
short_description: Make accounts, and expire those that are no longer wanted
options:
  users:
    description: Each with a C(name) and perhaps a C(uid).
    type: list
    elements: dict
    required: true
"""

GROUP = "rackwright"
"""Its members are the accounts that this module answers for."""


def steps_for(
    module: AnsibleModule, wanted: dict[str, int | None], members: list[str] | None
) -> list[list[str]]:
    """Return the commands that make the wanted accounts and expire the group's other members.

    `members` is None while the group does not exist.
    """
    present = {entry.pw_name: entry.pw_uid for entry in pwd.getpwall()}
    rows = [line.split(":") for line in Path("/etc/shadow").read_text().splitlines()]
    expired = {row[0] for row in rows if row[7:8] == ["1"]}
    steps = [["groupadd", "--system", GROUP]] if wanted and members is None else []
    for name, uid in wanted.items():
        if name not in present:
            number = ["--uid", str(uid)] if uid else []
            steps.append(["useradd", "-m", "-s/bin/bash", "-p*", f"-G{GROUP}", *number, name])
        elif uid not in (None, present[name]):
            module.fail_json(msg=f"{name} has uid {present[name]}, and the spec says {uid}.")
        elif name in expired or name not in (members or ()):
            steps.append(["usermod", "--expiredate=", f"-aG{GROUP}", name])
    steps += [["usermod", "--expiredate=1", n] for n in set(members or ()) - {*wanted, *expired}]
    return steps


def main() -> None:
    """Run the module, which creates the wanted accounts and expires the others of ours."""
    module = AnsibleModule(
        argument_spec={"users": {"type": "list", "elements": "dict", "required": True}},
        supports_check_mode=True,
    )
    wanted = {user["name"]: user.get("uid") for user in module.params["users"]}
    members = next((group.gr_mem for group in grp.getgrall() if group.gr_name == GROUP), None)
    steps = steps_for(module, wanted, members)
    for step in () if module.check_mode else steps:
        module.run_command(step, check_rc=True)
    names = " ".join(sorted({*wanted, *(members or ())}))
    watch = [f"getent shadow {names} | cut -d: -f1,8 && getent group {GROUP}"] if names else []
    module.exit_json(changed=bool(steps), steps=steps, watch=watch)


if __name__ == "__main__":
    main()
