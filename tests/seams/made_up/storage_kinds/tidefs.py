"""A made-up kind of storage: a file system that workers mount, with a driver for pods."""

from typing import Literal

from pydantic import Field

from rackwright.core.errors import SpecError
from rackwright.document.types import Host
from rackwright.spec.storage import Client, Mount, StoragePool


class TideFs(StoragePool):
    type: Literal["tidefs"]
    server: Host | None = None
    """Without it, the pool only counts in the design."""
    stripes: int = Field(4, ge=1)

    def mistakes(self):
        if self.stripes % 2:
            yield SpecError("stripes come in pairs", "give an even number", ("stripes",))

    def access_mode(self, *, adopted):
        return "static" if self.server else "design"

    def worker_client(self):
        if not self.server:
            return Client()
        mount = Mount("tidefs", f"{self.server}:/", (f"stripes={self.stripes}",))
        return Client(packages=("tidefs-client",), modules=("tidefs",), mount=mount)


KIND = TideFs
