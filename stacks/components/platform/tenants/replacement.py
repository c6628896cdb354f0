"""Admission policies that keep a job from starting again while one of its pods may still run.

Only a kubelet, or someone who knows its node to be off, reports the end of a pod. The Job
controller, JobSet and the scheduler wait for that report. These close the ways round it.
"""

from rackwright.core.labels import KIND

from ...objects import Declarer, Manifest
from ..admission import bound_policy


def guard_forced_deletion(declarer: Declarer) -> None:
    """Declare the policy that refuses to force the deletion of a job's pod that may still run."""
    bound_policy(declarer, "rackwright-forced-deletion", _forced_deletion())


def guard_terminating_ranks(declarer: Declarer) -> None:
    """Declare the policy that keeps a training Job active until its last pod has ended."""
    bound_policy(declarer, "rackwright-terminating-ranks", _terminating_ranks())


def guard_lost_worker(declarer: Declarer) -> None:
    """Declare the policy that keeps the fleet queue's host from timing a worker's job out."""
    bound_policy(declarer, "rackwright-lost-worker", _lost_worker())


def _policy(group: str, resource: str, operation: str, test: str, message: str) -> Manifest:
    matched = {"apiGroups": [group], "apiVersions": ["*"], "resources": [resource]}
    return {
        "matchConstraints": {"resourceRules": [matched | {"operations": [operation]}]},
        "validations": [{"expression": test, "message": message}],
    }


def _forced_deletion() -> Manifest:
    """Return the policy against `kubectl delete --force`, which does not stop the pod."""
    may_report_its_end = (
        "authorizer.group('').resource('pods').subresource('status')"
        ".namespace(oldObject.metadata.namespace).name(oldObject.metadata.name)"
        ".check('patch').allowed()"
    )
    harmless = (
        "request.?options.?gracePeriodSeconds.orValue(1) != 0",
        "oldObject.spec.?nodeName.orValue('') == ''",
        "oldObject.status.phase in ['Succeeded', 'Failed']",
        may_report_its_end,
    )
    message = (
        "the pod may still be running, and its replacement would write beside it. "
        "If its node is silent, ask an operator to run 'rackwright stopped'"
    )
    policy = _policy("", "pods", "DELETE", " || ".join(harmless), message)
    ours = {"key": KIND, "operator": "In", "values": ["training", "data", "dev"]}
    policy["matchConstraints"]["objectSelector"] = {"matchExpressions": [ours]}
    return policy


def _terminating_ranks() -> Manifest:
    """Return the policy that keeps a training Job active until its last pod has ended.

    Kueue admits an evicted job again, here or in another cluster, once it has no active pod, and a
    terminating pod does not count as active. So the Job's status is held back until the last one
    has ended, and the Job controller, which tries again, then gets it through.
    """
    harmless = (
        f"object.spec.template.metadata.?labels[?'{KIND}'].orValue('') != 'training'",
        "object.status.?terminating.orValue(0) == 0",
        "object.status.?active.orValue(0) > 0",
        "oldObject.status.?active.orValue(0) == 0",
        "has(object.metadata.deletionTimestamp)",
    )
    message = "a training job counts as active until all of its ranks have ended"
    return _policy("batch", "jobs/status", "UPDATE", " || ".join(harmless), message)


def _lost_worker() -> Manifest:
    """Return the policy that keeps the fleet queue's host from timing a worker's job out.

    The host cannot tell ranks that do not start from a worker that it no longer hears. The worker's
    own Kueue times the ranks, and hands the job back when they have ended.
    """

    def is_timed_out(which: str) -> str:
        return (
            f"{which}.?status.?conditions.orValue([]).exists(c, "
            "c.type == 'Evicted' && c.status == 'True' && c.reason == 'PodsReadyTimeout')"
        )

    harmless = (
        "oldObject.?status.?clusterName.orValue('') == ''",
        f"!{is_timed_out('object')}",
        is_timed_out("oldObject"),
    )
    message = "a job stays with its worker cluster until that has stopped it"
    return _policy("kueue.x-k8s.io", "workloads/status", "UPDATE", " || ".join(harmless), message)
