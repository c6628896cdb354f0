"""Gang jobs, and what Kubernetes does to them. It sees their pods, and never their processes."""

from rackwright.agent.kube import stamp
from rackwright.core import labels

from .machines import GPUS
from fake_cluster import JOBSETS, PODS, WORKLOADS

_TAINT_EVICTION_SECONDS = 300


class Jobs:
    def __init__(self, world):
        self._world = world
        self._pods = {}
        """By job, the paths of its newest ranks."""

    def start(self, job, names):
        world, own = self._world, {labels.NAME: job, labels.KIND: "training"}
        status = {"replicatedJobsStatus": [{"ready": 1}]}
        world.store(f"{JOBSETS}/{job}", {"metadata": {"labels": own}, "spec": {}, "status": status})
        owner = {"ownerReferences": [{"kind": "JobSet", "uid": f"{JOBSETS}/{job}"}]}
        admitted = [{"type": kind, "status": "True"} for kind in ("QuotaReserved", "Admitted")]
        workload = {"metadata": owner, "spec": {}, "status": {"conditions": admitted}}
        world.store(f"{WORKLOADS}/{job}", workload)
        self._start_ranks(job, names)

    def _start_ranks(self, job, names):
        world, own = self._world, {labels.NAME: job, labels.KIND: "training"}
        world.judge.starting(job)
        about = {"labels": own, "ownerReferences": [{"kind": "Job", "uid": job}]}
        self._pods[job] = [f"{PODS}/{job}-{name}-{world.now}" for name in names]
        for name, path in zip(names, self._pods[job], strict=True):
            spec = {"nodeName": name, "containers": [{"resources": {"limits": GPUS}}]}
            world.store(path, {"metadata": about, "spec": spec, "status": {"phase": "Running"}})
            if world.machines[name].is_connected:
                world.machines[name].writers[path] = job

    def end(self, job, how):
        world = self._world
        for path in self._pods.pop(job):
            world.objects.pop(path, None)
        world.change(
            f"{JOBSETS}/{job}", {"status": {"conditions": [{"type": how, "status": "True"}]}}
        )
        world.later(
            60, lambda: [world.objects.pop(f"{kind}/{job}") for kind in (JOBSETS, WORKLOADS)]
        )

    def free_nodes(self):
        world, busy = self._world, self._world.busy()
        ready = (name for name, machine in world.machines.items() if machine.ready == "True")
        return [name for name in ready if world.is_open(name) and name not in busy]

    def step(self):
        """A gang that has lost a rank is deleted, and starts again once all its pods have ended."""
        world = self._world
        for job, paths in self._pods.items():
            pods = {path: world.objects[path] for path in paths if path in world.objects}
            running = {
                path: pod for path, pod in pods.items() if pod["status"]["phase"] == "Running"
            }
            staying = [path for path, pod in running.items() if self._stays(pod)]
            if len(staying) == len(paths):
                continue
            for path in (
                p for p, pod in pods.items() if "deletionTimestamp" not in pod["metadata"]
            ):
                world.change(path, {"metadata": {"deletionTimestamp": stamp(world.now)}})
            if not running and (free := self.free_nodes()):
                world.judge.done["restarts of jobs"] += 1
                self._start_ranks(job, free[: len(paths)])

    def _stays(self, pod):
        machine = self._world.machines[pod["spec"]["nodeName"]]
        silence = self._world.now - machine.silent_since if machine.ready == "Unknown" else 0
        return "deletionTimestamp" not in pod["metadata"] and silence < _TAINT_EVICTION_SECONDS
