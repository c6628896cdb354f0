"""The management link's files, which the network installer writes too."""

from collections.abc import Callable
from typing import Any

from rackwright.agent.state.network import Management
from rackwright.plan.nodes.state import as_data
from rackwright.render.management import management_files


def rackwright_management_files(link: dict[str, Any], backend: str) -> dict[str, str]:
    """Return the link's files for netplan or NetworkManager, by path."""
    return management_files(Management(**as_data(link)), backend)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rackwright_management_files": rackwright_management_files}
