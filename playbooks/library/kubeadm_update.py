"""Brings a member up to date: its version, its settings, its certificates and its add-ons."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.kubeadm import (
    APPLIED,
    PATCHES,
    PKI,
    STATE,
    applied,
    checked_option,
    digests,
    is_member,
    kubeadm,
    remember,
)
from ansible.module_utils.kubectl import ADMIN, API_SERVER, Kubectl

DOCUMENTATION = """
module: kubeadm_update
short_description: Apply a new version or new settings to a member
options:
  node:
    description: Its desired state.
    type: dict
    required: true
  action:
    description:
      - C(upgrade) needs the new kubeadm to be installed, and leaves the kubelet's package alone.
      - C(settings) also renews certificates that have less than 30 days left.
    choices: [upgrade, settings, renew]
    type: str
    required: true
  cluster:
    description: For a worker, the settings that a control node has applied.
    type: dict
    default: {}
"""

RENEW_SECONDS = 30 * 86400
RESTARTING = STATE / "kubeadm-restart-needed"
SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
"""They keep no state, and the kubelet starts them again. etcd rereads its certificates itself."""
CNI = Path("/etc/kubernetes/cni")
LEAVES = ("apiserver.crt", "apiserver-kubelet-client.crt", "etcd/server.crt", "etcd/peer.crt")


class Member:
    def __init__(self, module: AnsibleModule) -> None:
        self.module, self.node, self.kubectl = module, module.params["node"], Kubectl(module)
        self.done: list[str] = []
        self.patches = [f"--patches={PATCHES}"] if self.node["control_plane"] else []

    def doing(self, what: str) -> bool:
        """Record a step as done, and return whether to carry it out, which check mode does not."""
        self.done.append(what)
        return not self.module.check_mode

    def upgrade(self) -> None:
        """Run `kubeadm upgrade`: `apply` on the first control node to upgrade, or else `node`."""
        if not self.doing("upgrade"):
            return
        version, words = f"v{self.node['version']}", ["node"]
        if self.node["control_plane"]:
            stored = self.kubectl.get("-nkube-system", "configmap", "kubeadm-config")["data"]
            if f"kubernetesVersion: {version}\n" not in stored["ClusterConfiguration"]:
                words = ["apply", version, "--yes"]
        # An upgrade does not read the node's registration.
        for name in self.node["registration"].get("ignorePreflightErrors", ()):
            words.append(f"--ignore-preflight-errors={name}")
        kubeadm(self.module, "upgrade", *words, *self.patches)

    def process(self, name: str) -> str:
        """Return the process ids of a control-plane server, or an empty string if it is down."""
        pattern = f"^(\\S*/)?{name} .*/etc/kubernetes/"
        return (
            str(self.module.run_command(["pgrep", "--full", pattern])[1]).replace("\n", " ").strip()
        )

    def await_new(self, name: str, old: str) -> None:
        """Wait until a server has a process other than `old` and the API answers, or fail."""
        deadline = time.monotonic() + 300
        while self.process(name) in ("", old) or not self.kubectl.serving():
            if time.monotonic() > deadline:
                self.module.fail_json(msg=f"{name} did not come back. See `crictl ps --all`.")
            time.sleep(1)

    def renew(self, always: bool) -> None:
        """Renew the certificates if they are due, or `always`, and restart the servers."""
        expiry = ["openssl", "x509", "-noout", "-checkend", str(RENEW_SECONDS), "-in"]
        due = always or any(self.module.run_command([*expiry, str(PKI / n)])[0] for n in LEAVES)
        if (due or RESTARTING.exists()) and self.doing("renew certificates"):
            RESTARTING.touch()
            kubeadm(self.module, "certs", "renew", "all")
            running = {name: self.process(name) for name in SERVERS}
            self.module.run_command(["sh", "-c", f"kill -KILL {' '.join(running.values())}"])
            for name, old in running.items():
                self.await_new(name, old)
            RESTARTING.unlink()

    def control_settings(self, stale: set[str]) -> None:
        """Apply the `stale` groups of control-plane settings. Fail if the API's address moved."""
        if f"server: https://{self.node['endpoint']}\n" not in ADMIN.read_text():
            now = re.findall(r"server: https://(\S+)", ADMIN.read_text())[0]
            self.module.fail_json(
                msg=f"The cluster's API cannot move from {now} to {self.node['endpoint']}. "
                "Give the old address as the spec's 'vip' or 'load_balancer'."
            )
        if not stale:
            return
        config = checked_option(self.module, self.node["init"])
        if "control" in stale and self.doing("control plane settings"):
            before, old = API_SERVER.read_text(), self.process("kube-apiserver")
            kubeadm(self.module, "init", "phase", "control-plane", "all", config)
            self.await_new("kube-apiserver", old if API_SERVER.read_text() != before else "none")
        if not self.module.check_mode:
            self.patiently("init", "phase", "upload-config", "all", config)
        if "proxy" in stale and self.doing("kube-proxy settings"):
            before = self.kubectl.get("-nkube-system", "configmap", "kube-proxy")["data"]
            self.patiently("init", "phase", "addon", "kube-proxy", config)
            if self.kubectl.get("-nkube-system", "configmap", "kube-proxy")["data"] != before:
                self.kubectl.run("rollout", "restart", "-nkube-system", "daemonset/kube-proxy")

    def patiently(self, *words: str) -> None:
        """Run kubeadm with retries, since the VIP may be on its way back to this node."""
        for _ in range(5):
            if self.module.run_command(["kubeadm", *words])[0] == 0:
                return
            time.sleep(3)
        kubeadm(self.module, *words)

    def add_ons(self) -> None:
        """Apply the spec's Corefile and CNI manifests where the cluster's differ."""
        corefile = self.node["corefile"]
        stored: Any = corefile and self.kubectl.get("-nkube-system", "configmap", "coredns")
        if stored and stored["data"].get("Corefile") != corefile and self.doing("Corefile"):
            self.kubectl.patch(
                "configmap", "coredns", {"data": {"Corefile": corefile}}, "-nkube-system"
            )
        for number in range(len(self.node["cni_manifests"])):
            options = ("--server-side", "--force-conflicts", f"--filename={CNI}/{number}.yaml")
            if self.kubectl.attempt("diff", *options)[0] and self.doing(f"CNI manifest {number}"):
                self.kubectl.run("apply", *options)

    def settings(self) -> None:
        """Apply each group of settings that has changed, and record what was applied."""
        wanted, had = digests(self.node), applied()
        stale = {name for name, digest in wanted.items() if had.get(name) != digest}
        behind = self.module.params["cluster"].get("kubelet") != wanted["kubelet"]
        if self.node["control_plane"]:
            self.renew(always=False)
            self.control_settings(stale)
            self.add_ons()
        elif behind and not self.module.check_mode:
            remember({})  # it may just have joined, and been given the old ones
            self.module.fail_json(
                msg="The kubelet settings have changed. Bring up the control nodes first."
            )
        if "kubelet" in stale and self.doing("kubelet settings"):
            self.patiently("upgrade", "node", "phase", "kubelet-config", *self.patches)
        if stale and not self.module.check_mode:
            remember(wanted)


def main() -> None:
    """Run the module, which changes nothing on a node that is not a member."""
    module = AnsibleModule(
        argument_spec={
            "node": {"type": "dict", "required": True},
            "action": {
                "type": "str",
                "choices": ["upgrade", "settings", "renew"],
                "required": True,
            },
            "cluster": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    member, action = Member(module), module.params["action"]
    if is_member() and action == "renew":
        member.renew(always=True)
    elif is_member():
        {"upgrade": member.upgrade, "settings": member.settings}[action]()
    watch = [f"cat {APPLIED} && test ! -e {RESTARTING}"]
    if member.node["control_plane"]:
        watch.append(f"cksum {ADMIN}")
    if member.node["corefile"]:
        asked = "get -nkube-system configmap coredns -o=jsonpath={.data.Corefile}"
        watch.append(f"{' '.join(member.kubectl.command)} --request-timeout=5s {asked}")
    module.exit_json(changed=bool(member.done), done=member.done, watch=watch)


if __name__ == "__main__":
    main()
