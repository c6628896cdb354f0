"""The node agent's source, for the role that installs it."""

from collections.abc import Callable
from typing import Any

from rackwright.render import agent_bundle


def rackwright_agent_files(folder: str) -> dict[str, str]:
    """Return the text of each of the agent's source files, by its path under `folder`."""
    return {
        f"{folder}/{path}": text for path, text in agent_bundle.sources(agent_bundle.AGENT).items()
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rackwright_agent_files": rackwright_agent_files}
