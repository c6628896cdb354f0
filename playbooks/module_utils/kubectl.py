"""kubectl on a control node, against that node's own API server."""

from __future__ import annotations

import json
import re
import time
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

ADMIN = Path("/etc/kubernetes/admin.conf")
API_SERVER = Path("/etc/kubernetes/manifests/kube-apiserver.yaml")


class Kubectl:
    def __init__(self, module: AnsibleModule) -> None:
        self.module = module
        # Not through the VIP, which is on the move just when a control node is being changed.
        endpoint = re.search(
            r"endpoint: (\S+)", API_SERVER.read_text() if API_SERVER.exists() else ""
        )
        self.command = ["kubectl", f"--kubeconfig={ADMIN}"]
        self.command += [f"--server=https://{endpoint[1]}"] if endpoint else []

    def attempt(self, *words: str) -> tuple[int, str, str]:
        """Run kubectl once, and return its exit status, output and errors."""
        status, out, err = self.module.run_command(
            [*self.command, "--request-timeout=20s", *words], expand_user_and_vars=False
        )
        return status, out, err.strip()

    def run(self, *words: str, patience: float = 60) -> str:
        """Run kubectl and return its output, or fail the module.

        It tries again while the API server is away, as that is for a moment after a change.
        """
        deadline = time.monotonic() + patience
        while True:
            status, out, err = self.attempt(*words)
            if status == 0:
                return out
            passing = re.search(
                "refused|timed? ?out|Timeout|EOF|Unavailable|InternalError|Forbidden", err
            )
            if not passing or time.monotonic() > deadline:
                self.module.fail_json(msg=f"kubectl {words[0]} failed: {err[-1500:]}")
            time.sleep(1)

    def get(self, *words: str) -> Any:
        """Return the object, or None if there is no such object."""
        return json.loads(self.run("get", *words, "--ignore-not-found", "--output=json") or "null")

    def patch(self, kind: str, name: str, change: dict[str, Any], *options: str) -> None:
        """Apply a merge patch to an object, unless in check mode."""
        if not self.module.check_mode:
            self.run("patch", kind, name, "--type=merge", f"--patch={json.dumps(change)}", *options)

    def serving(self) -> bool:
        """Return whether the API server reports that it is ready."""
        return self.attempt("get", "--raw=/readyz")[0] == 0

    def ready_node(self, name: str, timeout: float, boot: str | None = None) -> dict[str, Any]:
        """Wait until the Node is Ready, and return it.

        Ready is stale after a reboot, until the kubelet has reported the new boot id.
        """
        deadline = time.monotonic() + timeout
        while True:
            node: dict[str, Any] = self.get("node", name) or {"status": {}}
            ready = {c["type"]: c for c in node["status"].get("conditions", ())}.get("Ready", {})
            fresh = boot in (None, node["status"].get("nodeInfo", {}).get("bootID"))
            if (ready.get("status") == "True" and fresh) or (self.module.check_mode and ready):
                return node
            if time.monotonic() > deadline:
                why = ready.get("message") if fresh else None
                self.module.fail_json(msg=f"{name} is not Ready: {why or 'its kubelet is silent'}")
            time.sleep(1)
