"""Runs `kubeadm init`, `join` or `reset` once, whatever interrupts it."""

from __future__ import annotations

import base64
import fcntl
import json
import os
import re
import time
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.kubeadm import (
    ETCD,
    MEMBER,
    PATCHES,
    PKI,
    SHARED,
    STATE,
    UNFINISHED,
    api_version,
    applied,
    checked_option,
    config_option,
    digests,
    is_member,
    kubeadm,
    remember,
)
from ansible.module_utils.kubectl import Kubectl

DOCUMENTATION = """
module: kubeadm_member
short_description: Make this node a member of a cluster with kubeadm, or end that
description:
  - A marker tells an attempt of ours that never finished, which is reset and repeated, from a
    working member, which only C(leave) resets.
options:
  action:
    description:
      - C(status) changes nothing. C(invite), on a control node, returns secrets.
      - C(leave) moves etcd's data aside, and deletes none.
    choices: [status, init, invite, join, leave]
    type: str
    required: true
  node:
    description: The desired state of the node that joins.
    type: dict
  invitation:
    description: What C(invite) returned. It goes into private files, never a command line.
    type: dict
  backup:
    description: For C(init), an archive on the node to take keys and data from.
    type: path
"""

NAME_IN_USE = "already exists in the cluster"
"""kubeadm says this for up to a minute after the machine that had the name has gone."""


def status(module: AnsibleModule) -> dict[str, Any]:
    """Return whether the node is a member, with its versions, applied settings and boot id."""
    member, api = is_member(), api_version()
    output = (
        module.run_command(["kubelet", "--version"])[1] if module.get_bin_path("kubelet") else ""
    )
    version = re.search(r"v(\d+\.\d+\.\d+)", output)
    return {
        "member": member,
        "version": version and version[1],
        "api_version": api,
        "serving": bool(member and api and Kubectl(module).serving()),
        "applied": applied(),
        "boot": Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
    }


def invite(module: AnsibleModule, node: dict[str, Any]) -> dict[str, Any]:
    """Create a join token, and return it with the keys that a control node needs too."""
    output = kubeadm(module, "token", "create", "--ttl=15m", "--print-join-command")
    token, authority = re.findall(r"(?<=--token )\S+|sha256:\S+", output)
    files = {}
    if node["control_plane"]:  # the machine that it replaces may still be one of etcd's members
        module.run_command([ETCD, "forget", node["registration"]["name"]], check_rc=True)
        files = {name: (PKI / name).read_text() for name in SHARED}
    return {"token": token, "authority": authority, "files": files}


def write_private(files: dict[str, str]) -> None:
    """Write these files under Kubernetes' PKI folder, readable by root alone."""
    for name, text in files.items():
        (PKI / name).parent.mkdir(parents=True, exist_ok=True)
        (PKI / name).touch(0o600)
        (PKI / name).write_text(text)


def encryption() -> str:
    """Return a configuration that encrypts Secrets at rest with a new random key."""
    key = {"name": "first", "secret": base64.b64encode(os.urandom(32)).decode()}
    providers = [{"secretbox": {"keys": [key]}}, {"identity": {}}]
    return json.dumps(
        {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": providers}],
        }
    )


def reset(module: AnsibleModule, *options: str) -> None:
    """Run `kubeadm reset`, and put back the OIDC certificate that it removes with its own keys."""
    kept = {path.name: path.read_text() for path in PKI.glob("oidc-ca-*.pem")}
    kubeadm(module, "reset", "--force", *options)
    for name, text in kept.items():
        (PKI / name).write_text(text)


def begin(module: AnsibleModule, action: str, *options: str) -> None:
    """Reset an unfinished attempt, run kubeadm's pre-flight, and mark a new attempt as begun."""
    if UNFINISHED.exists():
        reset(module)
    # Pre-flight runs first and apart: if it finds another cluster's files, no marker may be left
    # that would have the next run reset them.
    kubeadm(module, action, "phase", "preflight", *options)
    UNFINISHED.touch()


def init(module: AnsibleModule, node: dict[str, Any]) -> None:
    """Create the cluster on this node, from a backup if the module is given one."""
    options = [checked_option(module, node["init"])]
    begin(module, "init", *options)
    if backup := module.params["backup"]:
        address = node["init"][0]["localAPIEndpoint"]["advertiseAddress"]
        name = node["registration"]["name"]
        module.run_command([ETCD, "restore", backup, name, address], check_rc=True)
        options.append("--ignore-preflight-errors=DirAvailable--var-lib-etcd")
    else:
        write_private({"encryption.json": encryption()})
    kubeadm(module, "init", *options, "--skip-token-print")


def taint(text: str) -> dict[str, str]:
    """Parse `KEY[=VALUE]:EFFECT` into a Node's taint."""
    rest, _, effect = text.rpartition(":")
    key, _, value = rest.partition("=")
    return {"key": key, "value": value, "effect": effect}


def join_document(node: dict[str, Any], invitation: dict[str, Any]) -> dict[str, Any]:
    """Return kubeadm's JoinConfiguration for this node and invitation."""
    token = {
        "apiServerEndpoint": node["endpoint"],
        "token": invitation["token"],
        "caCertHashes": [invitation["authority"]],
    }
    document = {
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "JoinConfiguration",
        "nodeRegistration": node["registration"],
        "discovery": {"bootstrapToken": token},
    }
    if node["control_plane"]:
        document["controlPlane"] = {"localAPIEndpoint": node["init"][0]["localAPIEndpoint"]}
        document["patches"] = {"directory": str(PATCHES)}
    else:  # from its first moment, or work that waits could land on a spare
        document["nodeRegistration"] = node["registration"] | {
            "taints": [taint(text) for text in node["taints"]]
        }
    return document


def join(module: AnsibleModule, node: dict[str, Any], invitation: dict[str, Any]) -> None:
    """Join the cluster, and retry for two minutes while an earlier machine still has the name."""
    option = config_option(module, [join_document(node, invitation)])
    deadline = time.monotonic() + 120
    while True:
        if UNFINISHED.exists():
            reset(module)
            UNFINISHED.unlink()
        if MEMBER.exists() or api_version():
            module.fail_json(msg="The node has another cluster's files. Run `kubeadm reset` on it.")
        write_private(invitation["files"])  # a control node's pre-flight wants them
        begin(module, "join", option)
        failed, _, err = module.run_command(["kubeadm", "join", option])
        if not failed:
            return
        if NAME_IN_USE not in err or time.monotonic() > deadline:
            module.fail_json(msg=f"kubeadm join failed: {err.strip()[-1500:]}")
        time.sleep(3)


def leave(module: AnsibleModule) -> None:
    """Reset the node with kubeadm, and move etcd's data aside."""
    reset(module, "--skip-phases=remove-etcd-member")
    data = Path("/var/lib/etcd/member")
    if data.exists():
        module.run_command(
            ["mv", str(data), f"/var/lib/etcd-until-{int(time.time())}"], check_rc=True
        )
    UNFINISHED.unlink(missing_ok=True)


def act(module: AnsibleModule) -> dict[str, Any]:
    """Carry out the module's action if it is needed, and return the module's result."""
    action, node = module.params["action"], module.params["node"]
    if action == "status":
        return status(module) | {"changed": False}
    if action == "invite":
        return {"changed": False, "invitation": {} if module.check_mode else invite(module, node)}
    needed = (MEMBER.exists() or UNFINISHED.exists()) if action == "leave" else not is_member()
    if not needed or module.check_mode:
        return {"changed": needed}
    if action == "leave":
        leave(module)
        return {"changed": True}
    if action == "init":
        init(module, node)
    else:
        join(module, node, module.params["invitation"])
    # A control node that joins takes the cluster's settings, which may be older than the spec's.
    remember(digests(node) if action == "init" or not node["control_plane"] else {})
    UNFINISHED.unlink()
    return {"changed": True}


def main() -> None:
    """Run the module under a lock, so that two attempts never overlap."""
    actions = ["status", "init", "invite", "join", "leave"]
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "choices": actions, "required": True},
            "node": {"type": "dict"},
            "invitation": {"type": "dict", "no_log": True},
            "backup": {"type": "path"},
        },
        supports_check_mode=True,
    )
    if not STATE.exists():
        module.exit_json(**act(module))
    handle = os.open(STATE, os.O_RDONLY)
    try:  # an attempt whose SSH session was cut may still be running
        reading = module.params["action"] in ("status", "invite")
        fcntl.flock(handle, fcntl.LOCK_SH if reading else fcntl.LOCK_EX)
        result = act(module)
    finally:
        os.close(handle)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
