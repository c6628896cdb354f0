"""A tenant's workloads in a live cluster."""

import json
from dataclasses import replace
from functools import cached_property

from pydantic import ValidationError

from rackwright.agent.job_status import Status, occupied_node, status_of
from rackwright.core.errors import BadInputError, StepFailedError, suggest
from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads.job_file import JobFile
from rackwright.render.workloads.pods import CONFIG, KIND, NAME, Manifest
from rackwright.runners.kubectl import Kubectl
from rackwright.spec.workloads import DevMachine

PROFILE = "profile.json"


class Namespace:
    def __init__(self, kubectl: Kubectl) -> None:
        self.kubectl = kubectl

    @cached_property
    def profile(self) -> Profile:
        found = self.kubectl.run("get", "configmap", CONFIG, "--ignore-not-found", "-ojson")
        if not found:
            name = f"'{self.kubectl.namespace}'" if self.kubectl.namespace else "the namespace"
            raise BadInputError.of("--tenant", f"{name} is not a tenant's", "name yours")
        try:
            profile = Profile.model_validate_json(json.loads(found)["data"][PROFILE])
        except (KeyError, ValidationError):
            raise StepFailedError(
                f"The ConfigMap {CONFIG} has been edited, or is from a newer Rackwright."
            ) from None
        if any(pool.personal for pool in profile.pools.values()):
            return profile.model_copy(update={"login": self._login})
        return profile

    @cached_property
    def _login(self) -> str:
        review = json.loads(self.kubectl.run("auth", "whoami", "-ojson"))
        return str(review["status"]["userInfo"]["username"])

    def _owners(self, name: str | None = None) -> list[Manifest]:
        """The topmost object of each workload."""
        kinds = "jobs,deployments" + ",jobsets" * ("jobset" in self.profile.components)
        found = self.kubectl.items(kinds, f"-l{NAME}={name}" if name else f"-l{NAME}")
        return [item for item in found if not item["metadata"].get("ownerReferences")]

    def owner(self, name: str) -> Manifest:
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
        """A service may be changed by submitting it again. Other work would be lost by that."""
        objects = self._with_submitter(job).manifests(self.profile)
        for old in self._owners(job.name):
            _require_own(old)
            if (old["metadata"]["labels"].get(KIND), job.kind) != ("inference", "inference"):
                raise StepFailedError(
                    f"{job.name} exists. Rename the job, or run: rackwright job delete {job.name}"
                )
        left = [] if job.kind == "inference" else self.kubectl.items("pods", f"-l{NAME}={job.name}")
        if node := next(filter(None, map(occupied_node, left)), None):
            raise StepFailedError(
                f"An earlier {job.name} still has a pod on {node}, which may be writing. "
                "Submit it again when that pod has ended."
            )
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        apply = ("apply", "--server-side", "--force-conflicts", "--filename=-")
        self.kubectl.run(*apply, "--dry-run=server", stdin=text)  # so that none is made alone
        if not dry_run:
            if job.kind == "inference" and not getattr(job.workload, "max_replicas", None):
                self.kubectl.run("delete", "hpa", f"-l{NAME}={job.name}")
            self.kubectl.run(*apply, stdin=text)

    def delete(self, name: str, *, dry_run: bool) -> None:
        owner = self.owner(name)
        _require_own(owner)
        kinds = f"{owner['kind']},service,hpa"
        how = "--dry-run=server" if dry_run else "--cascade=foreground"
        self.kubectl.run("delete", kinds, f"-l{NAME}={name}", how)

    def statuses(self, name: str | None = None) -> list[Status]:
        owners = [self.owner(name)] if name else self._owners()
        pods = self.kubectl.items("pods", f"-l{NAME}={name}" if name else f"-l{NAME}")
        queued = "kueue" in self.profile.components
        workloads = self.kubectl.items("workloads.kueue.x-k8s.io") if queued else []
        return sorted(status_of(owner, pods, workloads) for owner in owners)

    def pod(self, name: str, index: int | None = None, *, running: bool = False) -> Manifest:
        """The newest, of the given rank or shard, or of the first."""
        self.owner(name)
        pods = self.kubectl.items("pods", f"-l{NAME}={name}")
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


def _index(pod: Manifest) -> int:
    return int(pod["metadata"]["labels"].get("batch.kubernetes.io/job-completion-index", 0))


def _require_own(owner: Manifest) -> None:
    if owner["metadata"]["labels"].get("app.kubernetes.io/managed-by") == "rackwright":
        raise StepFailedError(
            f"{owner['metadata']['name']} is in the fleet's spec. Change it there."
        )
