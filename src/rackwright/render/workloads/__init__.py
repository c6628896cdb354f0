"""The four workloads, as Kubernetes objects. The stack and `rackwright job` both use these."""

from rackwright.plan.platform.fitting import fit
from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads.data import data_job
from rackwright.render.workloads.dev import dev_machine
from rackwright.render.workloads.inference import inference_service
from rackwright.render.workloads.pods import Manifest
from rackwright.render.workloads.training import training_job
from rackwright.spec.workloads import DataProcessing, DevMachine, Inference, Training, Workload


def manifests(name: str, workload: Workload, profile: Profile) -> list[Manifest]:
    """Fit a workload to the tenant's profile, and return its Kubernetes objects."""
    fitted = fit(workload, profile)
    match workload:
        case Training():
            return [training_job(name, workload, fitted)]
        case DataProcessing():
            return [data_job(name, workload, fitted)]
        case DevMachine():
            return [dev_machine(name, workload, fitted)]
        case Inference():
            return inference_service(name, workload, fitted)
    raise TypeError(f"{type(workload).__name__} is no kind of workload")
