"""Sets a Node's labels, taints and pod range from a control node, and waits until it is Ready."""

from __future__ import annotations

import json
import re
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.kubectl import Kubectl

DOCUMENTATION = """
module: kubernetes_node
short_description: Own some of a Node's labels and taints
description:
  - An annotation lists those that are ours, so that they can be taken off and no other's ever is.
options:
  name:
    description: The Node.
    type: str
    required: true
  labels:
    description: Labels.
    type: dict
    required: true
  taints:
    description: Taints, as C(KEY[=VALUE]:EFFECT).
    type: list
    elements: str
    default: []
  pod_range:
    description: For a CNI that takes its addresses from the Node. It can be set only once.
    type: str
  timeout:
    description: Seconds to wait for the Node to be Ready.
    type: int
    default: 180
"""

OWNED = "rackwright.io/owned"
STANDS_IN, SPARE = "rackwright.io/stands-in-for", "rackwright.io/spare:"


def taint_text(taint: dict[str, str]) -> str:
    """Return a taint as `KEY[=VALUE]:EFFECT`."""
    return f"{taint['key']}{'=' + taint['value'] if taint.get('value') else ''}:{taint['effect']}"


def edits_for(
    node: dict[str, Any], labels: dict[str, str], taints: list[str]
) -> dict[str, list[str]]:
    """Return the arguments of `kubectl label`, `taint` and `annotate` that update the Node."""
    has, annotations = node["metadata"].get("labels", {}), node["metadata"].get("annotations", {})
    tainted = set(map(taint_text, node["spec"].get("taints", ())))
    owned = json.loads(annotations.get(OWNED, "[]"))
    listing = json.dumps(sorted([*labels, *taints]))
    # Taints with the same key and effect are one taint, which --overwrite changes in place.
    kept = {re.sub("=[^:]*", "", taint) for taint in taints}
    dropped = {re.sub("=[^:]*", "", taint) for taint in tainted if taint in owned} - kept
    if STANDS_IN in annotations:  # the fencing controller has called this spare up
        taints = [taint for taint in taints if not taint.startswith(SPARE)]
    return {
        "label": [f"{key}={value}" for key, value in labels.items() if has.get(key) != value]
        + [f"{key}-" for key in has if key in owned and key not in labels],
        "taint": [t for t in taints if t not in tainted] + [f"{t}-" for t in sorted(dropped)],
        "annotate": [f"{OWNED}={listing}"] if annotations.get(OWNED) != listing else [],
    }


def main() -> None:
    """Run the module, which edits the Node and then waits until it is Ready."""
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "labels": {"type": "dict", "required": True},
            "taints": {"type": "list", "elements": "str", "default": []},
            "pod_range": {"type": "str"},
            "timeout": {"type": "int", "default": 180},
        },
        supports_check_mode=True,
    )
    kubectl, name, timeout = Kubectl(module), module.params["name"], module.params["timeout"]
    # A CNI may wait for the pod range, and a taint must come before work does: edit, then wait.
    node = kubectl.get("node", name) or kubectl.ready_node(name, timeout)
    edits = edits_for(node, module.params["labels"], module.params["taints"])
    for verb, words in edits.items():
        if words and not module.check_mode:
            kubectl.run(verb, "node", name, "--overwrite", *words)
    unranged = bool(module.params["pod_range"]) and not node["spec"].get("podCIDR")
    if unranged:
        kubectl.patch("node", name, {"spec": {"podCIDR": module.params["pod_range"]}})
    kubectl.ready_node(name, timeout)
    module.exit_json(changed=any(edits.values()) or unranged, edits=edits)


if __name__ == "__main__":
    main()
