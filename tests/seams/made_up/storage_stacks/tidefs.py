"""The made-up kind's driver, and how a volume mounts one of its folders."""

from rackwright.stacks.components.objects import manifest

DRIVER = "csi.tidefs.example.com"


def declare(declarer, names):
    declarer.add(manifest("storage.k8s.io/v1", "CSIDriver", DRIVER, spec={"attachRequired": False}))


def source(plan, storage, folder, volume, read_only):
    server = plan.spec.storage[storage].server
    return {"csi": {"driver": DRIVER, "volumeHandle": f"{server}:/{folder}", "readOnly": read_only}}
