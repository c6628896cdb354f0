"""Takes a Node out of service and puts it back, from a control node."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.kubectl import Kubectl

DOCUMENTATION = """
module: kubernetes_drain
short_description: Drain, release or delete a Node
description:
  - An annotation marks a cordon of ours. No other cordon is ever lifted.
  - Disruption budgets are always honoured.
  - A Node is not deleted while a job's pod may still run on it, since the job would then restart.
options:
  name:
    description: The Node.
    type: str
    required: true
  state:
    description: What to make of it.
    choices: [drained, released, absent]
    type: str
    required: true
  reason:
    description: Why it is drained.
    type: str
    default: maintenance
  evict:
    description: Evict workloads. Without this, a Node that runs any is refused.
    type: bool
    default: false
  boot:
    description: The boot id that the Node has to report before it is released.
    type: str
  timeout:
    description: Seconds to wait for pods to end, or for the Node to be Ready.
    type: int
    default: 600
"""

OURS = "rackwright.io/cordoned-for"
JOBS = "rackwright.io/kind in (training,data,dev)"


class Node:
    def __init__(self, module: AnsibleModule) -> None:
        self.module, self.kubectl, self.name = module, Kubectl(module), module.params["name"]
        self.manifest = self.kubectl.get("node", self.name)

    @property
    def ours(self) -> bool:
        """Whether Rackwright is the one that has cordoned the Node."""
        return OURS in self.manifest["metadata"].get("annotations", {})

    def cordon(self, reason: str | None) -> None:
        """Cordon the Node for this reason, or with None lift the cordon."""
        change = {
            "metadata": {"annotations": {OURS: reason}},
            "spec": {"unschedulable": bool(reason)},
        }
        self.kubectl.patch("node", self.name, change)

    def workloads(self) -> list[str]:
        """Return the Node's unfinished pods, other than system, DaemonSet and static pods."""
        pods = self.kubectl.get("pods", "-A", f"--field-selector=spec.nodeName={self.name}")
        return [
            f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
            for pod in (pods or {}).get("items", ())
            if pod["status"].get("phase") not in ("Succeeded", "Failed")
            and pod["metadata"]["namespace"] != "kube-system"
            and not {o["kind"] for o in pod["metadata"].get("ownerReferences", ())}
            & {"DaemonSet", "Node"}
        ]

    def refusal(self) -> str | None:
        """Return why the Node may not be drained, or None if it is empty or may be evicted."""
        busy = [] if self.module.params["evict"] else self.workloads()
        shown = ", ".join(busy[:5]) + (f" and {len(busy) - 5} more" if len(busy) > 5 else "")
        reason = self.module.params["reason"]
        return f"{reason} needs an empty node, and it runs {shown}. Pass --drain." if busy else None

    def delete(self) -> None:
        """Delete the Node, or fail if a job's pod may still be running on it."""
        options = ("-A", f"--field-selector=spec.nodeName={self.name}", f"--selector={JOBS}")
        pods = (self.kubectl.get("pods", *options) or {}).get("items", ())
        if any(pod["status"].get("phase") not in ("Succeeded", "Failed") for pod in pods):
            self.module.fail_json(
                msg=f"{self.name} has not reported the end of its jobs, which may still be "
                f"writing. Power it off, run 'rackwright stopped SPEC {self.name}', and try again."
            )
        self.kubectl.run("delete", "node", self.name)

    def drain(self) -> None:
        """Cordon and drain the Node. If that fails, lift the cordon that this call has set."""
        if why := self.refusal():
            self.module.fail_json(msg=why)
        if self.module.check_mode:
            return
        cordoning = not self.manifest["spec"].get("unschedulable")
        if cordoning:
            self.cordon(self.module.params["reason"])
        why = self.refusal()  # a pod may have come in between
        if not why:
            options = ["--ignore-daemonsets", "--delete-emptydir-data", "--force"]
            # The pods of a dead node never end. No living pod takes longer than its grace period.
            ready = {c["type"]: c["status"] for c in self.manifest["status"].get("conditions", ())}
            options += [] if ready.get("Ready") == "True" else ["--skip-wait-for-delete-timeout=1"]
            limit = f"--timeout={self.module.params['timeout']}s"
            command = [*self.kubectl.command, "drain", self.name, limit, *options]
            status, _, err = self.module.run_command(command)
            why = f"The node could not be drained: {err.strip()[-800:]}" if status else None
        if why:
            if cordoning:
                self.cordon(None)
            self.module.fail_json(msg=why)


def main() -> None:
    """Run the module, which drains, releases or deletes the Node if it exists."""
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "state": {
                "type": "str",
                "choices": ["drained", "released", "absent"],
                "required": True,
            },
            "reason": {"type": "str", "default": "maintenance"},
            "evict": {"type": "bool", "default": False},
            "boot": {"type": "str"},
            "timeout": {"type": "int", "default": 600},
        },
        supports_check_mode=True,
    )
    node, state = Node(module), module.params["state"]
    if node.manifest is None or (state == "released" and not node.ours):
        module.exit_json(changed=False)
    if state == "released":
        node.kubectl.ready_node(node.name, module.params["timeout"], module.params["boot"])
        node.cordon(None)
    elif state == "drained":
        node.drain()
    elif not module.check_mode:
        node.delete()
    module.exit_json(changed=True, drained=state == "drained", released=state == "released")


if __name__ == "__main__":
    main()
