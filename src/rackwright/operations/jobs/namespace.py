"""A tenant's workloads in a live cluster."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from rackwright.agent.job_status import Status, occupied_node, status_of
from rackwright.core.errors import BadInputError, StepFailedError, suggest
from rackwright.core.progress import Progress
from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads.job_file import JobFile
from rackwright.render.workloads.pods import CONFIG, KIND, NAME, Manifest
from rackwright.runners.cluster_api import connect_with
from rackwright.runners.kubectl import Kubectl, find_kubectl
from rackwright.spec.workloads import DevMachine, Inference

PROFILE = "profile.json"
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


class Namespace:
    def __init__(self, kubeconfig: Path | None, context: str | None, tenant: str | None) -> None:
        """Connect to a tenant's namespace. An argument that is None gets kubectl's default."""
        self._kubeconfig, self._context, self._tenant = kubeconfig, context, tenant
        self._api = connect_with(kubeconfig, context, tenant)

    def kubectl(self, progress: Progress) -> Kubectl:
        """Return a kubectl with the same login, to run commands in pods."""
        return Kubectl(find_kubectl(progress), self._kubeconfig, self._context, self._tenant)

    @cached_property
    def profile(self) -> Profile:
        """The tenant's profile, as the stack has published it in a ConfigMap."""
        if not (config_map := self._api.find(self._api.path("ConfigMap", CONFIG))):
            name = f"'{self._tenant}'" if self._tenant else "the namespace"
            raise BadInputError.of("--tenant", f"{name} is not a tenant's", "name yours")
        try:
            profile = Profile.model_validate_json(config_map["data"][PROFILE])
        except (KeyError, ValidationError):
            raise StepFailedError(
                f"The ConfigMap {CONFIG} has been edited, or is from a newer Rackwright."
            ) from None
        if any(pool.personal for pool in profile.pools.values()):
            return profile.model_copy(update={"login": self._login})
        return profile

    @cached_property
    def _login(self) -> str:
        version = "authentication.k8s.io/v1"
        question = {"apiVersion": version, "kind": "SelfSubjectReview"}
        review = self._api.request("POST", f"/apis/{version}/selfsubjectreviews", question)
        return str(review["status"]["userInfo"]["username"])

    def _objects(self, kind: str, name: str | None) -> list[Manifest]:
        """Return the objects of a kind that belong to the named workload, or to any."""
        return self._api.objects(kind, labelSelector=f"{NAME}={name}" if name else NAME)

    def _owners(self, name: str | None = None) -> list[Manifest]:
        """Return the topmost object of each workload."""
        kinds = ["Job", "Deployment"]
        if "jobset" in self.profile.components:
            kinds.append("JobSet")
        objects = [item for kind in kinds for item in self._objects(kind, name)]
        return [item for item in objects if not item["metadata"].get("ownerReferences")]

    def owner(self, name: str) -> Manifest:
        """Return the named workload's Job, JobSet or Deployment, or raise `BadInputError`."""
        everything = {item["metadata"]["labels"][NAME]: item for item in self._owners()}
        if name not in everything:
            fix = suggest(name, everything) if everything else ""
            raise BadInputError.of(self.profile.tenant, f"there is no job '{name}'", fix)
        return everything[name]

    def _with_submitter(self, job: JobFile) -> JobFile:
        if not isinstance(dev := job.workload, DevMachine):
            return job
        members = (*(dev.members or [dev.user]), self._login)
        return replace(job, workload=dev.model_copy(update={"members": members}))

    def submit(self, job: JobFile, *, dry_run: bool) -> None:
        """Create a job's objects. Only a service may be submitted twice, since it loses no work."""
        objects = self._with_submitter(job).manifests(self.profile)
        for old in self._owners(job.name):
            _require_own(old)
            if (old["metadata"]["labels"].get(KIND), job.kind) != ("inference", "inference"):
                raise StepFailedError(
                    f"{job.name} exists. Rename the job, or run: rackwright job delete {job.name}"
                )
        left = [] if job.kind == "inference" else self._objects("Pod", job.name)
        if node := next(filter(None, map(occupied_node, left)), None):
            raise StepFailedError(
                f"An earlier {job.name} still has a pod on {node}, which may be writing. "
                "Submit it again when that pod has ended."
            )
        for manifest in objects:  # so that none is made alone
            self._api.apply(manifest, dry_run=True)
        if dry_run:
            return
        if isinstance(job.workload, Inference) and not job.workload.max_replicas:
            self._api.delete(self._api.labelled("HorizontalPodAutoscaler", f"{NAME}={job.name}"))
        for manifest in objects:
            self._api.apply(manifest)

    def delete(self, name: str, *, dry_run: bool) -> None:
        """Delete a workload with its Service and autoscaler, and wait until its pods are gone."""
        owner = self.owner(name)
        _require_own(owner)
        kinds = (owner["kind"], "Service", "HorizontalPodAutoscaler")
        paths = [path for kind in kinds for path in self._api.labelled(kind, f"{NAME}={name}")]
        self._api.delete(paths, foreground=True, dry_run=dry_run)

    def statuses(self, name: str | None = None) -> list[Status]:
        """Return the status of the named workload, or of every workload in the namespace."""
        owners = [self.owner(name)] if name else self._owners()
        pods = self._objects("Pod", name)
        workloads = []
        if "kueue" in self.profile.components:
            workloads = self._api.items(self._api.custom_path("kueue.x-k8s.io", "workloads"))
        return sorted(status_of(owner, pods, workloads) for owner in owners)

    def pod(self, name: str, index: int | None = None, *, running: bool = False) -> Manifest:
        """Return the newest pod that has started, of the given rank or shard or of the first."""
        self.owner(name)
        pods = self._objects("Pod", name)
        pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)
        phases = ("Running",) if running else ("Running", "Succeeded", "Failed")
        started = [pod for pod in pods if pod["status"]["phase"] in phases]
        chosen = [pod for pod in started if index in (None, _index(pod))]
        if not chosen:
            which = "" if index is None else f" number {index}"
            raise StepFailedError(
                f"{name} has no pod{which} that has started. See: rackwright job status {name}"
            )
        return min(chosen, key=_index)

    def logs(self, name: str, index: int | None, *, follow: bool) -> Iterator[bytes]:
        """Yield the output of a workload's pod as it arrives."""
        pod = self.pod(name, index)
        metadata, first = pod["metadata"], pod["spec"]["containers"][0]["name"]
        container = metadata.get("annotations", {}).get(_DEFAULT_CONTAINER, first)
        return self._api.stream_log(metadata["name"], container, follow=follow)


def _index(pod: Manifest) -> int:
    return int(pod["metadata"]["labels"].get("batch.kubernetes.io/job-completion-index", 0))


def _require_own(owner: Manifest) -> None:
    if owner["metadata"]["labels"].get("app.kubernetes.io/managed-by") == "rackwright":
        raise StepFailedError(
            f"{owner['metadata']['name']} is in the fleet's spec. Change it there."
        )
