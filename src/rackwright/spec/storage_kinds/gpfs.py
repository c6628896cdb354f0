"""IBM Storage Scale, whose driver makes a fileset for each volume."""

from typing import Annotated, Literal

from rackwright.document.types import NodePath, matching
from rackwright.spec.planned import PlannedCluster
from rackwright.spec.storage import Client, Mount
from rackwright.spec.storage_kinds._mounted import Appliance

ClusterId = Annotated[str, matching(r"\d+", "a cluster's id", "see 'mmlscluster'")]


class Gpfs(Appliance):
    type: Literal["gpfs"]
    mount: NodePath | None = None
    """Where GPFS mounts it. By default /gpfs/ADDRESS."""
    cluster_id: ClusterId | None = None

    address_form = r"\w[\w-]*", "fs1"
    needs = ("address", "cluster_id", "ca")

    def worker_client(self) -> Client:
        if not self.address:
            return Client()
        path = self.mount or f"/gpfs/{self.address}"
        return Client(packages=self.client, mount=Mount("gpfs", self.address, path=path))

    def driver_variables(self, cluster: PlannedCluster) -> tuple[str, ...]:
        """Return the password's variable, unless the site configures the driver itself."""
        return (self.password_env,) if cluster.installs("gpfs-csi") else ()


KIND = Gpfs
