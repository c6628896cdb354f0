"""SIMULATED kubelets and a SIMULATED storage driver, beside real controllers.

A pod becomes ready unless a test has planted a fault. A pod of `verify` that has a claim really
runs, with Debian's BusyBox and the volume's folder. Its GPU job only ends well or badly.
The driver keeps to the protocol of Kubernetes' external provisioners, and makes folders.
"""

import shlex
import shutil
import subprocess
import threading
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

from kubernetes.config import new_client_from_config

from rackwright.agent.kube import ApiError, condition
from rackwright.runners.cluster_api import ClusterApi
from rackwright.runners.tools.debian import debian_program

DRIVER = "folders.test.invalid"
CRASHING = {
    "state": {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 40s"}},
    "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "hunter2"}},
}
NO_IMAGE = {"state": {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling"}}}
NO_GPU = {"state": {"terminated": {"exitCode": 6, "message": "No devices were found"}}}
"""What nvidia-smi's manual gives for a query that finds nothing."""


class Nodes:
    def __init__(self, cluster, folder):
        api, self.lister = cluster.api, ClusterApi(new_client_from_config(str(cluster.kubeconfig)))
        self.api, self.folder, self.busybox = (
            api,
            folder,
            debian_program("busybox", "busybox-static", print),
        )
        self.dead, self.ran = set(), []
        self.faults = {}
        """A container's status, by a pattern of `POD NODE IMAGE`."""
        self.read_only, self.provisions, self.deletes = False, True, True
        self._lock = threading.Lock()

    def disk(self, path):
        """Where a path of the nodes, or a volume of the driver, is."""
        return self.folder / "disks" / path.lstrip("/")

    def set_dead(self, name, is_dead=True):
        """As the node controller marks such a node. That controller then adds the taints."""
        with self._lock:
            self.dead = self.dead | {name} if is_dead else self.dead - {name}
            ready = {"type": "Ready", "status": "Unknown" if is_dead else "True"}
            self.api.request(
                "PATCH", f"/api/v1/nodes/{name}/status", {"status": {"conditions": [ready]}}
            )
            for pod in (
                self.api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}") * is_dead
            ):
                self._patch(pod, {"conditions": [{"type": "Ready", "status": "False"}]})

    def _path(self, item, kind="pods"):
        return (
            f"/api/v1/namespaces/{item['metadata']['namespace']}/{kind}/{item['metadata']['name']}"
        )

    def _patch(self, pod, status):
        self.api.request("PATCH", f"{self._path(pod)}/status", {"status": status})

    def _event(self, item, kind, reason, message):
        about = item["metadata"]
        namespace = about.get("namespace", "default")
        involved = {"kind": kind} | {
            k: about[k] for k in ("name", "namespace", "uid") if k in about
        }
        event = {
            "involvedObject": involved,
            "type": "Warning",
            "reason": reason,
            "message": message,
        }
        name = {"metadata": {"name": f"{about['uid']}.{reason.lower()}"}}
        self.api.request("POST", f"/api/v1/namespaces/{namespace}/events", event | name)

    def _tend_pod(self, pod):
        about, spec, node = pod["metadata"], pod["spec"], pod["spec"].get("nodeName")
        if not node or node in self.dead:
            return
        has_ended = pod["status"]["phase"] in ("Succeeded", "Failed")
        if "deletionTimestamp" in about:
            if not has_ended:
                self._patch(pod, {"phase": "Failed"})
            if about["deletionGracePeriodSeconds"]:
                self.api.request("DELETE", self._path(pod), {"gracePeriodSeconds": 0})
            return
        first = spec["containers"][0]
        key = f"{about['name']} {node} {first['image']}"
        own = next((v for k, v in list(self.faults.items()) if fnmatchcase(key, k)), None)
        if has_ended:
            return
        if not own and about["name"].startswith("rackwright-verify-"):
            own = self._run(pod, first)
        elif (
            not own
            and spec["restartPolicy"] != "Always"
            and "rackwright.io/kind" not in about.get("labels", {})
        ):
            own = {"state": {"terminated": {"exitCode": 0}}}
        own = own or {"state": {"running": {}}}
        is_ready, code = (
            "running" in own["state"],
            own["state"].get("terminated", {}).get("exitCode"),
        )
        has_started = is_ready or "lastState" in own
        phase = (
            "Running"
            if has_started
            else "Pending"
            if code is None
            else "Failed"
            if code
            else "Succeeded"
        )
        common = {"imageID": "", "restartCount": 0, "ready": is_ready}
        statuses = [
            {"name": c["name"], "image": c["image"]} | common | own for c in spec["containers"]
        ]
        before = pod["status"].get("containerStatuses", [{}])[0].get("state", {})
        if before != own["state"] or condition(pod, "Ready").get("status") != str(is_ready):
            ready = {
                "type": "Ready",
                "status": str(is_ready),
                "lastTransitionTime": "2020-01-01T00:00:00Z",
            }
            # A kubelet never takes a pod back from Running.
            phase = (
                "Running" if (phase, pod["status"]["phase"]) == ("Pending", "Running") else phase
            )
            self._patch(pod, {"phase": phase, "containerStatuses": statuses, "conditions": [ready]})

    def _run(self, pod, container):
        uid, volumes = pod["metadata"]["uid"], pod["spec"].get("volumes", ())
        if any(own["metadata"]["uid"] == uid for own in self.ran):
            return {
                "state": {
                    "terminated": next(p["ended"] for p in self.ran if p["metadata"]["uid"] == uid)
                }
            }
        ended = {"exitCode": 0}
        if volumes:
            claims = f"/api/v1/namespaces/{pod['metadata']['namespace']}/persistentvolumeclaims"
            claim = self.api.request(
                "GET", f"{claims}/{volumes[0]['persistentVolumeClaim']['claimName']}"
            )
            source = self.api.request(
                "GET", f"/api/v1/persistentvolumes/{claim['spec']['volumeName']}"
            )["spec"]
            path = (source.get("local") or source.get("nfs") or {}).get("path") or source["csi"][
                "volumeHandle"
            ]
            if not self.disk(path).is_dir():
                with suppress(ApiError):
                    self._event(pod, "Pod", "FailedMount", f'path "{path}" does not exist')
                return {"state": {"waiting": {"reason": "ContainerCreating"}}}
            ended = self._in_busybox(container, self.disk(path))
        self.ran.append(pod | {"ended": ended})
        return {"state": {"terminated": ended}}

    def _in_busybox(self, container, volume):
        root = self.folder / "root"
        if not root.exists():
            for name in ("bin", "proc", "volume"):
                (root / name).mkdir(parents=True)
            shutil.copy(self.busybox, root / "bin/sh")
        only = "--read-only" * (
            self.read_only or container["volumeMounts"][0].get("readOnly", False)
        )
        words = shlex.join(word.replace("$$", "$") for word in container["command"])
        script = f"mount --bind {only} {volume} {root}/volume; mount -t proc none {root}/proc; exec chroot {root} {words}"
        done = subprocess.run(
            ["unshare", "--mount", "--pid", "--fork", "sh", "-ec", script],
            capture_output=True,
            text=True,
            check=False,
        )
        return {"exitCode": done.returncode, "message": done.stdout + done.stderr}

    def _tend_claim(self, claim):
        about, spec = claim["metadata"], claim["spec"]
        if (
            about.get("annotations", {}).get("volume.kubernetes.io/storage-provisioner") != DRIVER
            or "volumeName" in spec
        ):
            return
        if not self.provisions:
            self._event(claim, "PersistentVolumeClaim", "ProvisioningFailed", "the pool is full")
            return
        own = self.api.request(
            "GET", f"/apis/storage.k8s.io/v1/storageclasses/{spec['storageClassName']}"
        )
        name = f"pvc-{about['uid']}"
        handle = own.get("parameters", {}).get("folder", name)
        volume = {
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "storageClassName": spec["storageClassName"],
            "persistentVolumeReclaimPolicy": own["reclaimPolicy"],
            "claimRef": {key: about[key] for key in ("name", "namespace", "uid")},
            "csi": {"driver": DRIVER, "volumeHandle": handle},
        }
        self.disk(handle).mkdir(parents=True, exist_ok=True)
        notes = {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER}}
        self.api.request("POST", "/api/v1/persistentvolumes", {"metadata": notes, "spec": volume})

    def _tend_volume(self, volume):
        spec = volume["spec"]
        if (volume["status"]["phase"], spec["persistentVolumeReclaimPolicy"]) != (
            "Released",
            "Delete",
        ):
            return
        if not self.deletes:
            self._event(volume, "PersistentVolume", "VolumeFailedDelete", "the appliance refuses")
            return
        shutil.rmtree(self.disk(spec["csi"]["volumeHandle"]), ignore_errors=True)
        self.api.request("DELETE", f"/api/v1/persistentvolumes/{volume['metadata']['name']}")

    @contextmanager
    def tending(self):
        done, tenders = threading.Event(), {"pods": self._tend_pod}
        tenders |= {
            "persistentvolumeclaims": self._tend_claim,
            "persistentvolumes": self._tend_volume,
        }

        def loop():
            while not done.wait(2):
                for kind, tend in tenders.items():
                    with self._lock, suppress(ApiError):
                        for item in self.lister.items(f"/api/v1/{kind}"):
                            with suppress(ApiError):
                                tend(item)

        thread = threading.Thread(target=loop)
        thread.start()
        try:
            yield self
        finally:
            done.set()
            thread.join()
