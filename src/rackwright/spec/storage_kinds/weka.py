"""WEKA, whose driver makes a folder with a hard quota for each volume."""

from typing import Literal

from rackwright.spec.storage import Client, Mount
from rackwright.spec.storage_kinds._mounted import Appliance, MountOptions


class Weka(Appliance):
    type: Literal["weka"]
    options: MountOptions | None = None

    address_form = r"\w[\w.-]*(,\w[\w.-]*)*/\w[\w-]*", "backend-1,backend-2/default"
    needs = ("address",)
    driver_folder = "csi-volumes"

    def worker_client(self) -> Client:
        if not self.address:
            return Client()
        return Client(packages=self.client, mount=Mount("wekafs", self.address, self.options or ()))


KIND = Weka
