"""What the kubeadm modules share: running it, and what the node remembers of earlier runs."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.kubectl import API_SERVER

STATE = Path("/var/lib/rackwright")
UNFINISHED = STATE / "kubeadm-unfinished"
APPLIED = STATE / "kubeadm-applied.json"
MEMBER = Path("/etc/kubernetes/kubelet.conf")
PKI = Path("/etc/kubernetes/pki")
PATCHES = Path("/etc/kubernetes/patches")
ETCD = "/usr/local/sbin/rackwright-etcd"
SHARED = (
    "ca.crt",
    "ca.key",
    "sa.pub",
    "sa.key",
    "front-proxy-ca.crt",
    "front-proxy-ca.key",
    "etcd/ca.crt",
    "etcd/ca.key",
    "encryption.json",
)
"""The files that are the same on every control node."""


def is_member() -> bool:
    """Return whether this node has finished joining a cluster."""
    return MEMBER.exists() and not UNFINISHED.exists()


def kubeadm(module: AnsibleModule, *words: str) -> str:
    """Run kubeadm and return its output, or fail the module with the end of its errors."""
    status, out, err = module.run_command(["kubeadm", *words])
    if status:
        module.fail_json(
            msg=f"kubeadm {words[0]} failed: {err.strip()[-1500:]}", stdout=out[-3000:]
        )
    return str(out)


def config_option(module: AnsibleModule, documents: list[dict[str, Any]]) -> str:
    """Write the documents to a private temporary file, and return the option that names it."""
    config = Path(module.tmpdir, "kubeadm.yaml")
    config.touch(0o600)
    config.write_text("\n---\n".join(map(json.dumps, documents)))
    return f"--config={config}"


def checked_option(module: AnsibleModule, documents: list[dict[str, Any]]) -> str:
    """Validate a configuration, and return kubeadm's option that names it.

    Other commands of kubeadm's only warn of a key that they do not know, and drop it.
    """
    option = config_option(module, documents)
    status, _, err = module.run_command(["kubeadm", "config", "validate", option])
    if status:
        why = err.strip().partition("\nTo see the stack trace")[0][-1500:]
        module.fail_json(msg=f"kubeadm refuses the spec's 'software.kubernetes': {why}")
    return option


def api_version() -> str | None:
    """Return the version in this node's API server manifest, or None if it has no such file."""
    text = API_SERVER.read_text() if API_SERVER.exists() else ""
    match = re.search(r"image: \S+:v(\d+\.\d+\.\d+)", text)
    return match[1] if match else None


def digests(node: dict[str, Any]) -> dict[str, str]:
    """Return a digest for each group of settings that is applied in a way of its own."""
    parts = {"kubelet": node["kubelet"]}
    if node["init"]:
        parts |= {"control": [node["init"][:2], node["patches"]], "proxy": node["init"][3]}
    return {
        name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()
        for name, part in parts.items()
    }


def applied() -> dict[str, str]:
    """Return the digests of the settings that were last applied to this node."""
    return dict(json.loads(APPLIED.read_text())) if APPLIED.exists() else {}


def remember(settings: dict[str, str]) -> None:
    """Record the digests of the settings that have been applied, for `applied` to read."""
    draft = APPLIED.with_suffix(".draft")
    draft.write_text(json.dumps(settings))
    draft.replace(APPLIED)
