"""Huawei's device plugin for Ascend NPUs."""

from rackwright.spec.components import Component, Signature

COMPONENT = Component(
    name="ascend-device-plugin",
    namespace="kube-system",
    applies=lambda cluster: cluster.pools_of("huawei"),
    images={
        "ascend-device-plugin": (
            "swr.cn-south-1.myhuaweicloud.com/ascendhub/ascend-k8sdeviceplugin:v26.1.0"
        )
    },
    signature=Signature(
        r"ascend-k8sdeviceplugin|ascend-device-plugin.*", resources=r"huawei\.com/Ascend.+"
    ),
    position=40,
)
