"""Lets an adopted cluster admit the pods of rackwright-system and of the tenants."""

from collections.abc import Mapping
from pathlib import Path

import pulumi

from rackwright.plan import ClusterPlan
from rackwright.plan.platform.adoption import PRIVILEGED_SCC, TENANT_SCC, is_openshift
from rackwright.plan.platform.components import SYSTEM_NAMESPACE

from .adaptations import admission_objects, scc_binding
from .objects import RBAC, Declarer, Manifest, manifest, rule

_VOLUMES = ("configMap", "downwardAPI", "emptyDir", "ephemeral", "persistentVolumeClaim")
_HOST = ("DirVolumePlugin", "IPC", "Network", "PID", "Ports")


class Distribution(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        plan: ClusterPlan,
        namespaces: Mapping[str, pulumi.Resource],
        opts: pulumi.ResourceOptions,
    ) -> None:
        super().__init__("rackwright:index:Distribution", name, None, opts)
        declarer = Declarer(self, plan, namespaces, Path())
        wanted = admission_objects(plan, SYSTEM_NAMESPACE, "privileged")
        if is_openshift(plan):
            wanted += _constraints(TENANT_SCC, []) + _constraints(PRIVILEGED_SCC, ["IPC_LOCK"])
            wanted.append(scc_binding(SYSTEM_NAMESPACE, PRIVILEGED_SCC))
            for tenant, settings in plan.spec.tenants.items():
                wanted.append(scc_binding(tenant, TENANT_SCC))
                if settings.privileged:
                    wanted.append(scc_binding(tenant, PRIVILEGED_SCC))
                    wanted.append(scc_binding(tenant, "system:openshift:scc:privileged"))
        self.resources: list[pulumi.Resource] = [declarer.add(one) for one in wanted]
        self.register_outputs({})


def _constraints(name: str, capabilities: list[str]) -> list[Manifest]:
    """Return an SCC that admits any user, as Pod Security's `baseline` does, and its role.

    It has no priority, so no other pod is given it while `restricted-v2` will do.
    """
    anyone = {"type": "RunAsAny"}
    fields: Manifest = {f"allowHost{part}": False for part in _HOST} | {
        "priority": 0,
        "allowPrivilegedContainer": False,
        "allowPrivilegeEscalation": True,
        "readOnlyRootFilesystem": False,
        # CRI-O leaves these out, and sshd needs them in MPI jobs and dev machines.
        "defaultAddCapabilities": ["AUDIT_WRITE", "SYS_CHROOT"],
        "allowedCapabilities": ["NET_BIND_SERVICE", *capabilities],
        "requiredDropCapabilities": ["MKNOD"],
        "runAsUser": anyone,
        "fsGroup": anyone,
        "supplementalGroups": anyone,
        "seLinuxContext": {"type": "MustRunAs"},
        "seccompProfiles": ["runtime/default"],
        "volumes": [*_VOLUMES, "projected", "secret"],
    }
    use = rule("security.openshift.io", "securitycontextconstraints", "use")
    return [
        manifest("security.openshift.io/v1", "SecurityContextConstraints", name, **fields),
        manifest(f"{RBAC}/v1", "ClusterRole", name, rules=[use | {"resourceNames": [name]}]),
    ]
