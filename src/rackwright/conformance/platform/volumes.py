"""Binds a claim of a StorageClass, and writes to it from a pod.

No test can reach a volume that exists already. A claim that is to be provisioned names a copy of
the class, which no such volume has. Any other claim is tied to a volume that a test has made.
"""

from collections.abc import Iterator, Sequence

from rackwright.agent.kube import ApiError, Item, condition
from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.reading import OURS
from rackwright.conformance.platform.reasons import last_warning
from rackwright.conformance.platform.trial import PREFIX, Trial, ending
from rackwright.core.errors import StepFailedError
from rackwright.core.labels import LABEL
from rackwright.plan.platform import components
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.platform.state import VolumeTest
from rackwright.plan.storage.volumes import VOLUMES
from rackwright.render.workloads.pods import literal
from rackwright.runners.cluster_api import ClusterApi

CLASSES, PERSISTENT_VOLUMES = "/apis/storage.k8s.io/v1/storageclasses", "/api/v1/persistentvolumes"
_PODS, _CLAIMS = (
    f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/{kind}" for kind in ("pods", "persistentvolumeclaims")
)
KEPT_FOR = f"{LABEL}verify-class"
"""A label on a test's volume that is kept for the next test, with the uid of the site's class."""
_SIZE = {"storage": "1Gi"}
_WRITTEN = "a file written and read back"
_HAS_FILES, _NOT_WRITTEN = 3, 4
# The names that are passed over are a file system's own: ext4's, filers', ZFS's and JuiceFS's.
_SCRIPT = f"""cd /volume && names=$(ls -A) || exit 1
case $1 in
    read) exit ;;
    top) cd {VOLUMES} || exit 1 ;;
    new) set -f; for name in $names; do
        case $name in
            lost+found|.snapshot|.snapshots|.zfs|.accesslog|.config|.stats) ;;
            *) exit {_HAS_FILES} ;;
        esac
    done ;;
esac
trap 'rm -f ".$0"' EXIT
trap 'exit {_NOT_WRITTEN}' TERM
said=$(echo "$0" | dd of=".$0" conv=fsync 2>&1) || {{ echo "$said"; exit {_NOT_WRITTEN}; }}
[ "$(cat ".$0")" = "$0" ] || {{ echo "the file reads back changed"; exit {_NOT_WRITTEN}; }}
rm ".$0" || exit {_NOT_WRITTEN}
"""


def judge_claims(api: ClusterApi, test: VolumeTest, storage_class: Item) -> Iterator[Finding]:
    """Yield a finding for each tenant's claim on the class that is not bound."""
    waits = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
    listed = api.items("/api/v1/persistentvolumeclaims", labelSelector=OURS) if test.claims else []
    claims = {
        (claim["metadata"]["namespace"], claim["metadata"]["name"]): claim for claim in listed
    }
    for key in test.claims:
        subject = f"{test.storage_class}: claim {'/'.join(key)}"
        phase = claims[key]["status"]["phase"] if key in claims else "none"
        if phase == "Bound":
            continue
        why = last_warning(api, claims[key]) if key in claims else ""
        if why or not (waits and phase == "Pending"):
            yield Finding(subject, "Bound", "; ".join(filter(None, (phase, why))))


def try_volume(
    test: VolumeTest, storage_class: Item, trial: Trial, avoid: Sequence[str]
) -> Iterator[Finding]:
    """Try a volume of the class in a pod, and yield what goes wrong."""
    subject, is_new = (
        f"{test.storage_class}: a new claim",
        not (test.folder or test.like or test.claim),
    )
    if is_new and storage_class["provisioner"] == "kubernetes.io/no-provisioner":
        yield Finding(subject, _WRITTEN, "its volumes are made by hand, for others", "untested")
        return
    if is_new:
        if not _claim_kept(trial, test, storage_class):
            _claim_from_copy(trial, test, storage_class)
    elif not test.claim:
        _claim_folder(trial, test)
    else:
        subject = f"{test.storage_class}: claim {SYSTEM_NAMESPACE}/{test.claim}"
    action = "new" if is_new else "read" if not test.writes else "top" if test.claim else "folder"
    trial.create(_PODS, {"spec": _pod(trial, test, action, avoid)})
    pod = _await_end(trial, is_retry=bool(avoid))
    status = ending(pod).get("exitCode")
    if status == _HAS_FILES:
        yield Finding(subject, _WRITTEN, "a new volume of it already holds files", "untested")
    elif pod["status"]["phase"] != "Succeeded":
        yield Finding(subject, _WRITTEN, _unbound(trial, test) or trial.failure(pod))
    trial.api.remove(f"{_PODS}/{trial.name}")
    if is_new:
        yield from _release(trial, test, storage_class, status)


def _claim(trial: Trial, test: VolumeTest, **more: str) -> Item:
    spec = {"accessModes": [test.mode], "resources": {"requests": _SIZE}} | more
    return trial.create(_CLAIMS, {"spec": spec})


def _claim_kept(trial: Trial, test: VolumeTest, storage_class: Item) -> bool:
    """Claim the volume that an earlier test of this class has kept. Return whether there is one."""
    selector = f"{KEPT_FOR}={storage_class['metadata']['uid']}"
    for volume in trial.api.items(PERSISTENT_VOLUMES, labelSelector=selector):
        about, class_name = volume["metadata"], volume["spec"].get("storageClassName", "")
        if volume["status"]["phase"] not in ("Released", "Available") or not class_name.startswith(
            PREFIX
        ):
            continue
        reserved = {"name": trial.name, "uid": None, "resourceVersion": None}
        patch = {
            "metadata": {"resourceVersion": about["resourceVersion"]},
            "spec": {"claimRef": reserved | {"namespace": SYSTEM_NAMESPACE}},
        }
        try:
            trial.api.request("PATCH", f"{PERSISTENT_VOLUMES}/{about['name']}", patch)
        except ApiError as error:
            if error.status == 409:  # another run has taken it
                continue
            raise
        _claim(trial, test, storageClassName=class_name, volumeName=about["name"])
        return True
    return False


def _claim_from_copy(trial: Trial, test: VolumeTest, storage_class: Item) -> None:
    """Claim a volume from a copy of the class.

    A site's class may give every claim the same folder, so its volume is kept until seen.
    """
    notes = storage_class["metadata"].get("annotations", {})
    # Some drivers read annotations. Those of Kubernetes would make the copy the default class.
    annotations = {
        k: v for k, v in notes.items() if not k.partition("/")[0].endswith("kubernetes.io")
    }
    policy = "Delete" if test.is_ours else "Retain"
    trial.create(
        CLASSES, storage_class | {"metadata": {"annotations": annotations}, "reclaimPolicy": policy}
    )
    _claim(trial, test, storageClassName=trial.name)


def _claim_folder(trial: Trial, test: VolumeTest) -> None:
    """Claim a folder through a volume that is retained, so that deleting it deletes no file."""
    spec = {
        "storageClassName": test.storage_class,
        "accessModes": [test.mode],
        "capacity": _SIZE,
        "persistentVolumeReclaimPolicy": "Retain",
        "claimRef": {"namespace": SYSTEM_NAMESPACE, "name": trial.name},
    }
    trial.create(PERSISTENT_VOLUMES, {"spec": spec | _source(trial, test)})
    _claim(trial, test, storageClassName=test.storage_class, volumeName=trial.name)


def _source(trial: Trial, test: VolumeTest) -> Item:
    if not test.like:
        (required,) = components.pools_affinity(trial.cluster, test.pools)["nodeAffinity"].values()
        return {"local": {"path": test.folder}, "nodeAffinity": {"required": required}}
    name, tail = test.like
    model = trial.api.request("GET", f"{PERSISTENT_VOLUMES}/{name}")["spec"]
    kind, key = ("nfs", "path") if "nfs" in model else ("csi", "volumeHandle")
    if not model[kind][key].endswith(tail):
        raise StepFailedError(f"the volume {name} is not at the planned folder")
    above = model[kind] | {key: model[kind][key].removesuffix(tail)}
    return {kind: above, "mountOptions": model.get("mountOptions", [])}


def _pod(trial: Trial, test: VolumeTest, action: str, avoid: Sequence[str]) -> Item:
    """Return a test pod. With an `fsGroup`, the kubelet would change every file's owner."""
    container = {
        "image": components.tool(trial.cluster, "busybox"),
        "command": ["sh", "-c", literal(_SCRIPT), trial.name, action],
        "volumeMounts": [{"name": "volume", "mountPath": "/volume", "readOnly": not test.writes}],
    }
    source = {"persistentVolumeClaim": {"claimName": test.claim or trial.name}}
    fields = {"volumes": [{"name": "volume"} | source], "securityContext": {"runAsUser": 0}}
    return trial.pod(container, test.pools, avoid) | fields


def _await_end(trial: Trial, *, is_retry: bool) -> Item:
    path = f"{_PODS}/{trial.name}"

    def is_over() -> bool:
        pod = trial.api.request("GET", path)
        refusal = condition(pod, "PodScheduled").get("message", "")
        return trial.is_over(pod) or (is_retry and "node(s)" in refusal)  # there is no other node

    trial.until(is_over)
    return trial.api.request("GET", path)


def _unbound(trial: Trial, test: VolumeTest) -> str:
    """Return why the claim is not bound, if it is not and that is not for want of a node."""
    claim = trial.api.find(f"{_CLAIMS}/{test.claim or trial.name}")
    if claim is None:
        return "no such claim"
    if (phase := claim["status"]["phase"]) == "Bound":
        return ""
    notes = claim["metadata"].get("annotations", {})
    driver = notes.get("volume.kubernetes.io/storage-provisioner")
    why = last_warning(trial.api, claim) or (driver and f"{driver} has made no volume")
    return f"the claim is {phase}: {why}" if why else ""


def _release(
    trial: Trial, test: VolumeTest, storage_class: Item, status: int | None
) -> Iterator[Finding]:
    """Have the driver delete the test's volume, unless that could take someone's files with it.

    A site's driver may delete more than the volume's folder, so its `Retain` is never overruled.
    """
    api, claim = trial.api, f"{_CLAIMS}/{trial.name}"
    name = api.request("GET", claim)["spec"].get("volumeName")
    volume = api.find(path := f"{PERSISTENT_VOLUMES}/{name}") if name else None
    if not volume or not volume["spec"].get("storageClassName", "").startswith(PREFIX):
        return
    is_retained, was_empty = (
        storage_class.get("reclaimPolicy") == "Retain",
        status in (0, _NOT_WRITTEN),
    )
    deletes = status != _HAS_FILES if test.is_ours else was_empty and not is_retained
    # One that no pod could be placed for may be on a node that is gone.
    kept_for = storage_class["metadata"]["uid"] if trial.node and not deletes else None
    spec = {"persistentVolumeReclaimPolicy": "Delete" if deletes else "Retain"}
    api.request("PATCH", path, {"metadata": {"labels": {KEPT_FOR: kept_for}}, "spec": spec})
    api.remove(claim)
    if status == _HAS_FILES:
        api.remove(path)
    elif not deletes:
        trial.until(lambda: api.request("GET", path)["status"]["phase"] != "Bound")
        if not was_empty:
            yield _left(test, name, "no pod has seen that it is empty")
    elif not trial.until(lambda: not api.find(path)):
        yield _left(test, name, last_warning(api, volume) or "its driver has not deleted it")


def _left(test: VolumeTest, name: str, why: str) -> Finding:
    return Finding(f"{test.storage_class}: volume {name}", "deleted", f"kept: {why}", "warning")


def left_volumes(api: ClusterApi) -> Iterator[Finding]:
    """Report the volumes of earlier tests that are still there, and that no test will use again."""
    classes = [item["metadata"] for item in api.items(CLASSES)]
    running, uids = {item["name"] for item in classes}, {item["uid"] for item in classes}
    kept = [item["metadata"] for item in api.items(PERSISTENT_VOLUMES, labelSelector=KEPT_FOR)]
    in_use = {item["name"] for item in kept if item["labels"][KEPT_FOR] in uids}
    for row in api.rows(PERSISTENT_VOLUMES):
        is_a_tests = row["StorageClass"].startswith(PREFIX) and row["StorageClass"] not in running
        if is_a_tests and row["Status"] in ("Released", "Failed") and row["Name"] not in in_use:
            detail = f"{row['Status']} since an earlier test"
            yield Finding(f"volume {row['Name']}", "deleted", detail, "warning")
