"""Why a pod is not ready or an object is stuck, in Kubernetes' own words."""

from rackwright.agent.kube import Api, Item, condition


def last_warning(api: Api, item: Item) -> str:
    """Return the object's latest warning event, or nothing."""
    about = item["metadata"]
    events = api.items(
        f"/api/v1/namespaces/{about.get('namespace', 'default')}/events",
        fieldSelector=f"involvedObject.uid={about['uid']},type=Warning",
    )
    if item.get("spec", {}).get("nodeName"):  # what kept it from a node is over
        events = [event for event in events if event.get("reason") != "FailedScheduling"]
    return reason_of(max(events, key=_last_seen)) if events else ""


def _last_seen(event: Item) -> str:
    repeated = event.get("series", {}).get("lastObservedTime")
    return str(repeated or event.get("lastTimestamp") or event.get("eventTime") or "")


def reason_of(part: Item) -> str:
    """Join the reason and the message of a condition, an event or a container's state."""
    return ": ".join(filter(None, (part.get("reason"), part.get("message"))))


def containers(pod: Item) -> list[Item]:
    """Return the statuses of a pod's containers, with the init containers first."""
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def describe_pod(api: Api, pod: Item) -> str:
    """Return a line with the pod's name and node, and why it is not ready."""
    node = pod["spec"].get("nodeName")
    return f"pod {pod['metadata']['name']}{f' on {node}' if node else ''}: {_why(api, pod)}"


def _why(api: Api, pod: Item) -> str:
    status = pod.get("status", {})
    if "deletionTimestamp" in pod["metadata"]:
        return "Terminating"
    if status.get("reason"):  # evicted, or refused by the kubelet
        return reason_of(status)
    if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
        return reason_of(scheduled)
    for container in containers(pod):
        name, state = container["name"], container.get("state", {})
        waiting, ended = state.get("waiting", {}), state.get("terminated", {})
        # A container's own last words are left out: a program may print its credentials.
        if waiting.get("reason") == "CrashLoopBackOff":
            last = container.get("lastState", {}).get("terminated", {})
            return f"CrashLoopBackOff: container {name} {_ending(last)}"
        if waiting.get("reason") not in (None, "ContainerCreating", "PodInitializing"):
            return f"container {name}: {reason_of(waiting)}"
        if ended.get("exitCode"):
            return f"container {name} {_ending(ended)}"
    unready = [entry["name"] for entry in containers(pod) if not entry.get("ready")]
    phase = status.get("phase", "Unknown")
    state = f"{phase}, and container {unready[0]} is not ready" if unready else phase
    return "; ".join(filter(None, (state, last_warning(api, pod))))


def _ending(ended: Item) -> str:
    return f"ended with status {ended.get('exitCode', 'unknown')} ({ended.get('reason', 'Error')})"
