"""Ways by which a tenant's files, or a personal folder, would be open to someone else."""

from collections.abc import Iterator

from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.platform import components
from rackwright.plan.storage.stores import csi_stores, mount_point, stores, type_of
from rackwright.plan.storage.volumes import claims, is_declared

_NONROOT_AND_NOBODY = range(65532, 65535)


@rule(
    "juicefs-tenants",
    "error",
    reason="A JuiceFS mount has a control file, with which a pod can copy or remove any file.",
    fix=(
        "Let Rackwright install 'juicefs-csi', with no 'globalConfig' in its values. Or add the "
        "patch in the ConfigMap juicefs-mount-pod-patch to the driver's own, and waive this rule."
    ),
)
def unguarded_driver(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More tenants than this use a JuiceFS CSI driver whose mount pods are not ours to guard."""
    values = components.settings(cluster, "juicefs-csi").values
    if components.installs(cluster, "juicefs-csi") and "globalConfig" not in values:
        return
    used = csi_stores(cluster, "juicefs")
    tenants = sorted({claim.tenant for claim in claims(cluster) if claim.storage in used})
    if components.has(cluster, "juicefs-csi") and len(tenants) > tolerated:
        yield f"pods of {', '.join(tenants)} could reach every file on {', '.join(used)}"


@rule(
    "personal-folders",
    "error",
    reason="Personal folders are kept private by who mounts them, and this would go round that.",
    fix="Keep 'users' on a volume of its own, with no 's3' or 'shared_with'.",
)
def personal_folders(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More volumes than this have personal folders, and an S3 gateway or other readers."""
    opened = [
        f"{claim.tenant}/{claim.name}"
        for claim in claims(cluster)
        if claim.logins and (claim.volume.s3 or claim.volume.shared_with)
    ]
    if len(opened) > tolerated:
        yield f"others could read the personal folders of {', '.join(opened)}"


@rule(
    "personal-logins",
    "error",
    reason="The identity provider has its own names for users, so the owners would be refused.",
    fix="Give each of the volume's 'users' a 'login', as 'kubectl auth whoami' shows it to them.",
)
def personal_logins(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """A cluster with OIDC has more personal folders than this without a `login`."""
    unnamed = [
        f"{tenant_name}/{name}/users/{user}"
        for tenant_name, tenant in cluster.spec.tenants.items()
        for name, volume in tenant.volumes.items()
        for user, folder in volume.users.items()
        if not folder.login
    ]
    if cluster.spec.software.kubernetes.oidc and len(unnamed) > tolerated:
        yield f"nobody could log in as the owner of {', '.join(unnamed)}"


@rule(
    "tenant-accounts",
    "error",
    reason="Without Kubernetes a volume is used by logging in, and only its tenant's accounts may.",
    fix="List the tenant's 'accounts', with '@NAME' for a group.",
)
def tenant_accounts(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More tenants than this have volumes in a cluster without Kubernetes, and no `accounts`."""
    spec = cluster.spec
    users = {claim.tenant for claim in claims(cluster) if mount_point(cluster, claim.storage)}
    shut_out = sorted(name for name in users if not spec.tenants[name].accounts)
    if spec.managed and not spec.has_kubernetes and len(shut_out) > tolerated:
        yield f"only root could use the volumes of {', '.join(shut_out)}"


@rule(
    "node-accounts",
    "error",
    reason="An account could read other tenants' files by logging in to a worker.",
    fix="Give the account a 'uid' that no image runs as, or take it out of this cluster.",
    threshold="20000",
)
def node_accounts(cluster: ClusterPlan, least: float) -> Iterator[str]:
    """An account without sudo on a Kubernetes node has a uid below this, or meets GPFS filesets.

    Linux lets an account into the files of every process with its uid, in a pod too.
    """
    spec, declared = cluster.spec, list(filter(is_declared, claims(cluster)))
    if spec.adopt or not (spec.has_kubernetes and spec.tenants):
        return
    known = stores(cluster)
    filesets = {
        c.storage for c in declared if c.access_mode == "class" and mount_point(cluster, c.storage)
    }
    filesets = {name for name in filesets if type_of(known[name]) == "gpfs"}
    for name, account in spec.software.users.items():
        if account.sudo:
            continue
        if (account.uid or 0) < least or account.uid in _NONROOT_AND_NOBODY:
            yield (
                f"{name} would reach the volumes of any pod that runs with its uid; "
                f"choose one of {least:.0f} or more, other than 65532 to 65534"
            )
        for storage in sorted(filesets):
            yield f"{name} would reach the filesets that {storage}'s driver makes, with any uid"
