"""A real API server, controller manager and scheduler, over SIMULATED nodes that run nothing.

A pod that is scheduled is reported ready, or done if it belongs to a Job. A claim of a class that
has a provisioner is given a volume. No webhook is called, since its server would be a pod.
"""

import itertools
import json
import threading
from contextlib import ExitStack, contextmanager, suppress

from kubernetes import client, config

from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.plan.nodes.kubernetes import kubernetes_state
from rackwright.plan.platform.components import CONTROL_PLANE

from control_plane import control_plane
from simulated_kubelet import daemon, network_of

WITHOUT = ("MutatingAdmissionWebhook", "ValidatingAdmissionWebhook", "TaintNodesByCondition")
CAPACITY = {"cpu": "200", "memory": "2T", "ephemeral-storage": "2T", "pods": "250"}
NODES_PER_POOL = 3
PROVISIONERS = "volume.kubernetes.io/storage-provisioner"


def _taint(text):
    key, _, effect = text.partition(":")
    key, _, value = key.partition("=")
    return {"key": key, "value": value, "effect": effect}


def _node(name, pool, labels, taints):
    labels = labels | {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    return {
        "metadata": {"name": name, "labels": labels, "annotations": {"pool": pool}},
        "spec": {"taints": list(map(_taint, taints))},
        "status": {"capacity": CAPACITY, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def nodes_of(plan):
    """The first of each pool, labelled and tainted as bring-up and kubeadm, or an owner, would."""
    for pool, spec in plan.spec.pools.items():
        if plan.spec.adopt:
            for index in range(min(spec.size, NODES_PER_POOL)):
                yield _node(f"{pool}-{index}", pool, dict(spec.selector), spec.taints)
            continue
        for node in [node for node in plan.nodes if node.pool == pool][:NODES_PER_POOL]:
            state = kubernetes_state(plan, node)
            labels = state.labels | ({CONTROL_PLANE: ""} if state.control_plane else {})
            taints = [*state.taints, *[f"{CONTROL_PLANE}:NoSchedule"] * state.control_plane]
            yield _node(node.name, pool, labels, taints)


class IdleCluster:
    def __init__(self, server):
        self.server, self.kubeconfig = server, server.folder / "super-admin.conf"
        self._api = client.CoreV1Api(config.new_client_from_config(str(self.kubeconfig)))
        self._stop = threading.Event()

    def items(self, kinds, *options):
        done = self.server.kubectl("get", kinds, "--all-namespaces", "--output=json", *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["items"]

    def add_nodes(self, plan):
        for node in nodes_of(plan):
            self._api.create_node(node, _preload_content=False).read()

    def _list(self, call, **options):
        return json.loads(call(_preload_content=False, **options).data)["items"]

    def _report(self, pod):
        about = pod["metadata"]
        place = about["name"], about["namespace"]
        if about.get("deletionTimestamp"):
            self._api.delete_namespaced_pod(*place, grace_period_seconds=0)
        elif pod["status"]["phase"] == "Pending":
            ends = pod["spec"]["restartPolicy"] != "Always"
            ready = [{"type": "Ready", "status": str(not ends)}]
            status = {"phase": "Succeeded" if ends else "Running", "conditions": ready}
            self._api.patch_namespaced_pod_status(*place, {"status": status})

    def _provision(self, claim):
        about, wanted = claim["metadata"], claim["spec"]
        if claim["status"]["phase"] == "Pending" and PROVISIONERS in about.get("annotations", {}):
            spec = {key: wanted[key] for key in ("accessModes", "storageClassName")} | {
                "capacity": wanted["resources"]["requests"],
                "claimRef": {key: about[key] for key in ("name", "namespace", "uid")},
                "hostPath": {"path": "/nowhere"},
            }
            self._api.create_persistent_volume({"metadata": {"name": about["uid"]}, "spec": spec})

    def _simulate(self):
        pods, claims = (
            self._api.list_pod_for_all_namespaces,
            self._api.list_persistent_volume_claim_for_all_namespaces,
        )
        for turn in itertools.takewhile(lambda _: not self._stop.wait(2), itertools.count()):
            # Only the whole list shows which pods are being deleted, and it is long.
            chosen = "spec.nodeName!=" + (",status.phase=Pending" if turn % 8 else "")
            work = [(self._report, pod) for pod in self._list(pods, field_selector=chosen)]
            for act, found in (*work, *((self._provision, c) for c in self._list(claims))):
                with suppress(client.ApiException):  # it has gone, or is done; the next round sees
                    act(found)

    @contextmanager
    def simulated(self):
        thread = threading.Thread(target=self._simulate)
        thread.start()
        try:
            yield self
        finally:
            self._stop.set()
            thread.join()


@contextmanager
def idle_cluster(folder):
    """Within it, this thread and what it starts are in the server's network, with no route out."""
    folder.mkdir()
    programs = kubernetes_programs(print)
    common = [f"--kubeconfig={folder}/super-admin.conf", "--leader-elect=false", "--secure-port=0"]
    manager = [
        "--controllers=*,-node-lifecycle-controller,-persistentvolume-attach-detach-controller",
        f"--service-account-private-key-file={folder}/pki/sa.key",
        f"--root-ca-file={folder}/pki/ca.crt",
        *("--pvclaimbinder-sync-period=2s", "--kube-api-qps=200", "--kube-api-burst=400"),
    ]
    with ExitStack() as stack:
        server = stack.enter_context(control_plane(folder, WITHOUT))
        stack.enter_context(network_of(server.pid))
        for name, own in (("kube-controller-manager", manager), ("kube-scheduler", [])):
            stack.enter_context(daemon([programs / name, *common, *own], folder / f"{name}.log"))
        yield stack.enter_context(IdleCluster(server).simulated())
