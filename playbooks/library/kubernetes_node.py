"""Sets a Node's labels and taints from a control node, and waits until it is Ready."""

from __future__ import annotations

import json
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: kubernetes_node
short_description: Own the labels and taints of a Node under one prefix
options:
  name:
    description: The Node.
    type: str
    required: true
  labels:
    description: Labels. Others under C(rackwright.io/) are removed.
    type: dict
    required: true
  taints:
    description: Keys of NoSchedule taints. Others under C(rackwright.io/) are removed.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds to wait for the Node to be Ready.
    type: int
    default: 180
"""

PREFIX = "rackwright.io/"
KUBECTL = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--request-timeout=20s"]


def ready_node(module: AnsibleModule, name: str) -> dict[str, Any]:
    deadline = time.monotonic() + module.params["timeout"]
    while True:
        status, out, why = module.run_command([*KUBECTL, "get", f"--raw=/api/v1/nodes/{name}"])
        if status == 0:
            node: dict[str, Any] = json.loads(out)
            conditions = {c["type"]: c for c in node["status"].get("conditions", ())}
            if conditions.get("Ready", {}).get("status") == "True" or module.check_mode:
                return node
            why = conditions.get("Ready", {}).get("message", "no report from its kubelet")
        if time.monotonic() > deadline:
            module.fail_json(msg=f"{name} is not Ready: {why.strip()}")
        time.sleep(1)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "labels": {"type": "dict", "required": True},
            "taints": {"type": "list", "elements": "str", "default": []},
            "timeout": {"type": "int", "default": 180},
        },
        supports_check_mode=True,
    )
    name, labels, taints = (module.params[key] for key in ("name", "labels", "taints"))
    node = ready_node(module, name)
    has = {k: v for k, v in node["metadata"].get("labels", {}).items() if k.startswith(PREFIX)}
    tainted = {t["key"] for t in node["spec"].get("taints", ()) if t["key"].startswith(PREFIX)}
    edits = {
        "label": [f"{key}={value}" for key, value in labels.items() if has.get(key) != value]
        + [f"{key}-" for key in has if key not in labels],
        "taint": [f"{key}:NoSchedule" for key in taints if key not in tainted]
        + [f"{key}-" for key in tainted if key not in taints],
    }
    for verb, words in edits.items():
        if words and not module.check_mode:
            module.run_command([*KUBECTL, verb, "node", name, "--overwrite", *words], check_rc=True)
    module.exit_json(changed=any(edits.values()), edits=edits)


if __name__ == "__main__":
    main()
