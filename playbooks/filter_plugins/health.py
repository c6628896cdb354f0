"""The node agent's source, for the role that installs it."""

from collections.abc import Callable
from typing import Any

from rackwright.health import shipping


def rackwright_agent_files(folder: str) -> dict[str, str]:
    return {f"{folder}/{path}": text for path, text in shipping.sources(shipping.AGENT).items()}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rackwright_agent_files": rackwright_agent_files}
