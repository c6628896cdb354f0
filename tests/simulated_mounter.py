"""Stand-ins for ceph-csi and for the kubelet's own volume plugins, with a real kernel's mounts.

They run the commands of ceph-csi's internal/cephfs and internal/rbd, and of Kubernetes'
pkg/volume/nfs and pkg/volume/local. All that they know comes from a claim, its class or its volume.
"""

import shlex
import uuid
from dataclasses import dataclass

from kubernetes.utils import parse_quantity
from simulated_rook import SUBVOLUME_GROUP

_SECRET = "csi.storage.k8s.io/{}-secret-{}"
_UNDERSTOOD = {
    "cephfs": {"clusterID", "fsName", "pool"},
    "rbd": {"clusterID", "pool", "dataPool", "imageFormat", "imageFeatures"},
}


@dataclass
class CephVolume:
    driver: str
    storage_class: dict
    name: str
    path: str | None = None

    @property
    def parameters(self):
        return self.storage_class["parameters"]


class CephCsi:
    def __init__(self, rook):
        self.rook = rook

    def _login(self, volume, step):
        place = (volume.parameters[_SECRET.format(step, part)] for part in ("namespace", "name"))
        return *self.rook.secrets[tuple(place)], self.rook.monitors[volume.parameters["clusterID"]]

    def _manage(self, volume, step, program, *words):
        user, key, monitors = self._login(volume, step)
        return self.rook.ceph.run(program, f"--id={user}", f"--key={key}", "-m", monitors, *words)

    def _subvolume(self, volume, step, verb, *words):
        place = volume.parameters["fsName"], volume.name
        group = f"--group_name={SUBVOLUME_GROUP}"
        return self._manage(volume, step, "ceph", "fs", "subvolume", verb, *place, *words, group)

    def provision(self, storage_class, claim):
        drivers = {f"{self.rook.namespace}.{kind}.csi.ceph.com": kind for kind in _UNDERSTOOD}
        driver, given = drivers[storage_class["provisioner"]], storage_class["parameters"]
        assert {key for key in given if "/" not in key} <= _UNDERSTOOD[driver]
        volume = CephVolume(driver, storage_class, f"csi-vol-{uuid.uuid4()}")
        size = int(parse_quantity(claim["spec"]["resources"]["requests"]["storage"]))
        if driver == "cephfs":
            layout = f"--pool_layout={given['pool']}"
            self._subvolume(volume, "provisioner", "create", f"--size={size}", layout)
            volume.path = self._subvolume(volume, "provisioner", "getpath").strip()
        else:
            assert claim["spec"]["accessModes"] in (["ReadWriteOnce"], ["ReadWriteOncePod"])
            self._manage(
                *(volume, "provisioner", "rbd", "create", f"{given['pool']}/{volume.name}"),
                *(f"--size={size}B", f"--image-feature={given['imageFeatures']}"),
                *([f"--data-pool={given['dataPool']}"] if "dataPool" in given else []),
            )
        return volume

    def expand(self, volume, size):
        assert volume.storage_class["allowVolumeExpansion"]
        self._subvolume(volume, "controller-expand", "resize", size, "--no_shrink")

    def mount(self, guest, volume, target):
        user, key, monitors = self._login(volume, "node-stage")
        options = ",".join([*volume.storage_class.get("mountOptions", ()), "_netdev"])
        script = f"mkdir -p {target}; printf %s {key} >/run/key\n"
        if volume.driver == "cephfs":
            login = f"name={user},secretfile=/run/key,mds_namespace={volume.parameters['fsName']}"
            script += f"mount -t ceph {monitors}:{volume.path} {target} -o {login},{options}"
        else:
            script += (
                f"device=$(rbd --id {user} -m {monitors} --keyfile=/run/key map "
                f"{volume.parameters['pool']}/{volume.name} --device-type krbd --options noudev)\n"
                "blkid -p $device >/dev/null || "
                "mkfs.ext4 -q -m0 -Enodiscard,lazy_itable_init=1,lazy_journal_init=1 $device\n"
                f"mount -t ext4 -o {options} $device {target}"
            )
        guest.shell(script)

    def unmount(self, guest, target):
        guest.shell(
            f"source=$(findmnt --nocanonicalize -no SOURCE --mountpoint {target})\n"
            f"umount --no-canonicalize {target}\n"
            "case $source in /dev/rbd*) rbd unmap $source --device-type krbd --options noudev; esac"
        )


def mount_volume(guest, volume, target):
    """Mount a PersistentVolume that needs no driver."""
    spec = volume["spec"]
    options = ",".join(spec.get("mountOptions", ())) or "defaults"
    if nfs := spec.get("nfs"):
        options += ",ro" * nfs["readOnly"]
        script = f"mount -t nfs -o {options} {nfs['server']}:{nfs['path']} {target}"
    elif kind := spec["local"].get("fsType"):
        disk = spec["local"]["path"]
        script = f"test -b {disk}; blkid -p {disk} >/dev/null || mkfs.{kind} -qf {disk}\n"
        script += f"mount -t {kind} -o {options} {disk} {target}"
    else:
        script = f"mount --bind {spec['local']['path']} {target}"
    guest.shell(f"mkdir -p {target}; {script}")


def run_job(guest, job, target):
    """Run the one container of a Job as root with no capability, with its volume at `target`."""
    (container,) = job["spec"]["template"]["spec"]["containers"]
    (place,) = (mount["mountPath"] for mount in container["volumeMounts"])
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    command = shlex.join(word.replace("$$", "$") for word in container["command"])
    script = f"mount --bind {target} {place}; exec setpriv --bounding-set=-all {command}"
    guest.shell(f"mkdir -p {place}; unshare --mount sh -ec {shlex.quote(script)}")
