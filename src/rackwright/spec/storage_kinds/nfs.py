"""An NFS export. Each volume is a folder of it, which the kubelet mounts."""

from typing import Literal

from rackwright.spec.storage import AccessMode, Client, Mount
from rackwright.spec.storage_kinds._mounted import NFS_EXPORT, Mounted, MountOptions


class Nfs(Mounted):
    type: Literal["nfs"]
    options: MountOptions | None = None

    address_form = NFS_EXPORT

    @property
    def mount_options(self) -> tuple[str, ...]:
        return ("hard", "nconnect=8") if self.options is None else self.options

    def access_mode(self, *, adopted: bool) -> AccessMode:
        return "static" if self.address else "design"

    def worker_client(self) -> Client:
        if not self.address:
            return Client()
        return Client(purposes=("nfs",), mount=Mount("nfs", self.address, self.mount_options))

    def why_unlimited(self) -> str:
        return "a folder on nfs has no limit"


KIND = Nfs
