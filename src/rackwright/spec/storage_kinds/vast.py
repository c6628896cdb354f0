"""VAST, whose driver makes an NFS view with a quota for each volume."""

from typing import Literal

from rackwright.document.types import Label
from rackwright.spec.storage import Client, Mount
from rackwright.spec.storage_kinds._mounted import NFS_EXPORT, Appliance, MountOptions


class Vast(Appliance):
    type: Literal["vast"]
    options: MountOptions | None = None
    vip_pool: Label | None = None
    view_policy: Label = "default"

    address_form = NFS_EXPORT
    needs = ("address", "vip_pool")
    driver_folder = "claims"

    @property
    def mount_options(self) -> tuple[str, ...]:
        return ("vers=3", "hard", "nconnect=8") if self.options is None else self.options

    def worker_client(self) -> Client:
        if not self.address:
            return Client()
        mount = Mount("nfs", self.address, self.mount_options)
        return Client(purposes=("nfs",), packages=self.client, mount=mount)


KIND = Vast
