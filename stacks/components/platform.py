"""The platform: what has to run in the cluster before a GPU workload can."""

import pulumi
from pulumi_kubernetes.apps import v1 as apps
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.meta import v1 as meta

from rackwright.plan import ClusterPlan
from rackwright.plan.kubernetes import LABEL

from .metadata import metadata

_SOCKETS = "/var/lib/kubelet/device-plugins"


class Platform(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        plan: ClusterPlan,
        namespace: core.Namespace,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("rackwright:index:Platform", name, None, opts)
        self.installed: dict[str, str] = {}
        plugin = plan.spec.platform.device_plugin
        vendors = {found.vendor for pool in plan.spec.pools if (found := plan.accelerator(pool))}
        if plugin.enabled and "nvidia" in vendors and not plan.spec.adopt:
            self._device_plugin("nvidia-device-plugin", plugin.image, namespace)
        self.register_outputs({"installed": self.installed})

    def _device_plugin(self, name: str, image: str, namespace: core.Namespace) -> None:
        labels = {"app.kubernetes.io/name": name}
        container = core.ContainerArgs(
            name="plugin",
            image=image,
            security_context=core.SecurityContextArgs(
                allow_privilege_escalation=False, capabilities=core.CapabilitiesArgs(drop=["ALL"])
            ),
            volume_mounts=[core.VolumeMountArgs(name="sockets", mount_path=_SOCKETS)],
        )
        pod = core.PodSpecArgs(
            node_selector={f"{LABEL}vendor": "nvidia"},
            priority_class_name="system-node-critical",
            tolerations=[core.TolerationArgs(operator="Exists", effect="NoSchedule")],
            automount_service_account_token=False,
            containers=[container],
            volumes=[
                core.VolumeArgs(
                    name="sockets", host_path=core.HostPathVolumeSourceArgs(path=_SOCKETS)
                )
            ],
        )
        apps.DaemonSet(
            name,
            # Waiting for every node would let one dead node fail the update. `verify` checks
            # what each node offers.
            metadata=metadata(name, namespace, labels, {"pulumi.com/skipAwait": "true"}),
            spec=apps.DaemonSetSpecArgs(
                selector=meta.LabelSelectorArgs(match_labels=labels),
                template=core.PodTemplateSpecArgs(
                    metadata=meta.ObjectMetaArgs(labels=labels), spec=pod
                ),
            ),
            opts=pulumi.ResourceOptions(parent=self),
        )
        self.installed[name] = image
