"""Runs `kubeadm init` or `kubeadm join` once, whatever interrupts it."""

from __future__ import annotations

import fcntl
import json
import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: kubeadm_member
short_description: Make this node a member of a cluster with kubeadm
description:
  - A marker tells an attempt of ours that never finished, which is reset and repeated, from a
    working member, which is never reset.
  - Returns C(member), which in check mode tells whether the node is one already.
options:
  action:
    description: The kubeadm command.
    choices: [init, join]
    type: str
    required: true
  documents:
    description: The configuration.
    type: list
    elements: dict
    default: []
  token:
    description: For a join, the bootstrap token. It goes into a private file, never a command line.
    type: str
"""

STATE = Path("/var/lib/rackwright")
UNFINISHED = STATE / "kubeadm-unfinished"
MEMBER = Path("/etc/kubernetes/kubelet.conf")


def kubeadm(module: AnsibleModule, *words: str) -> None:
    status, out, err = module.run_command(["kubeadm", *words])
    if status:
        module.fail_json(
            msg=f"kubeadm {words[0]} failed: {err.strip()[-1500:]}", stdout=out[-3000:]
        )


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "choices": ["init", "join"], "required": True},
            "documents": {"type": "list", "elements": "dict", "default": []},
            "token": {"type": "str", "no_log": True},
        },
        supports_check_mode=True,
    )
    if not module.check_mode:
        STATE.mkdir(parents=True, exist_ok=True)
    if STATE.exists():  # an attempt whose SSH session was cut may still be running
        fcntl.flock(os.open(STATE, os.O_RDONLY), fcntl.LOCK_EX)
    done = MEMBER.exists() and not UNFINISHED.exists()
    if done or module.check_mode:
        module.exit_json(changed=not done, member=done)

    action, documents = module.params["action"], module.params["documents"]
    if action == "join":
        documents[0]["discovery"]["bootstrapToken"]["token"] = module.params["token"]
    config = Path(module.tmpdir, "kubeadm.yaml")
    config.touch(0o600)
    config.write_text("\n---\n".join(map(json.dumps, documents)))
    if UNFINISHED.exists():
        kubeadm(module, "reset", "--force")
    # Pre-flight runs first and apart: if it finds another cluster's files, no marker may be left
    # that would have the next run reset them.
    kubeadm(module, action, "phase", "preflight", f"--config={config}")
    UNFINISHED.touch()
    quiet = ["--skip-token-print"] if action == "init" else []
    kubeadm(module, action, f"--config={config}", *quiet)
    UNFINISHED.unlink()
    module.exit_json(changed=True, member=True)


if __name__ == "__main__":
    main()
