"""How each operator or driver is recognised, of which a cluster can have only one."""

import re
from dataclasses import dataclass

from rackwright.operations.adoption.reader import Item
from rackwright.plan.platform.adoption import DISCOVERY


@dataclass(frozen=True)
class Signature:
    names: str
    """A pattern for the name of its Deployment or DaemonSet, or for the last part of an image's."""
    crd: str | None = None
    resources: str | None = None
    """A pattern for what nodes offer once anyone's device plugin does its work."""
    chart: str | None = None
    """Its chart, where OpenShift has an operator of its own with the same name."""

    def matches(self, workload: Item) -> bool:
        """OpenShift's images are known only by digest, and a Helm release renames workloads."""
        images = (c.get("image", "") for c in workload["spec"]["template"]["spec"]["containers"])
        names = [re.split("[:@]", image.rpartition("/")[2])[0] for image in images]
        labels = workload["metadata"].get("labels", {})
        chart = labels.get("helm.sh/chart", "")
        return bool(self.chart and re.fullmatch(rf"{self.chart}-v?\d.*", chart)) or any(
            re.fullmatch(self.names, name) for name in (workload["metadata"]["name"], *names)
        )


SIGNATURES = {
    "gpu-operator": Signature(
        r"gpu-operator|nvidia-(gpu-)?device-plugin.*",
        "clusterpolicies.nvidia.com",
        r"nvidia\.com/(gpu|mig-).*",
    ),
    "amd-gpu-operator": Signature(
        r"(amd-)?gpu-operator-controller-manager|amd-gpu-operator|amdgpu-device-plugin.*",
        "deviceconfigs.amd.com",
        r"amd\.com/.+",
    ),
    "ascend-device-plugin": Signature(
        r"ascend-k8sdeviceplugin|ascend-device-plugin.*", resources=r"huawei\.com/Ascend.+"
    ),
    "network-operator": Signature(
        r"(nvidia-)?network-operator-controller-manager|nvidia-network-operator",
        "nicclusterpolicies.mellanox.com",
        chart="network-operator",
    ),
    DISCOVERY: Signature(r"(ose-)?node-feature-discovery.*|nfd-(master|controller-manager)"),
    "cert-manager": Signature(r"cert-manager(-controller)?", "certificates.cert-manager.io"),
    "jobset": Signature(r"jobset(-controller(-manager)?)?", "jobsets.jobset.x-k8s.io"),
    "kueue": Signature(r"kueue(-controller-manager)?", "clusterqueues.kueue.x-k8s.io"),
    "monitoring": Signature(r"prometheus-operator", "prometheusrules.monitoring.coreos.com"),
    "autoscaler": Signature(r"prometheus-adapter|custom-metrics-stackdriver-adapter"),
    "juicefs-csi": Signature(r"juicefs-csi-(driver|node)"),
    "juicefs-operator": Signature(r"juicefs-operator", "cachegroups.juicefs.io"),
    "rook": Signature(r"rook-ceph-operator", "cephclusters.ceph.rook.io"),
    "ceph-csi": Signature(r"rook-ceph\.(rbd|cephfs)\.csi\.ceph\.com-nodeplugin|csi-rbdplugin"),
    "lustre-csi": Signature(r"lustre-csi-(driver|node)"),
    "weka-csi": Signature(r"csi-wekafs"),
    "vast-csi": Signature(r"csi-vast-(node|controller)"),
}
