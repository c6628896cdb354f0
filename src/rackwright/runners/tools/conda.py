"""Programs from conda-forge."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

import rattler

from rackwright.core.progress import Progress
from rackwright.runners.tools.cache import ToolUnavailableError, cache_root, cached


def conda_programs(name: str, specs: Sequence[str], progress: Progress) -> Path:
    """Install `specs` into the cache, once, and return the environment's bin folder."""

    def build(folder: Path) -> None:
        progress(f"installing {', '.join(specs)} from conda-forge")
        try:
            asyncio.run(_install(specs, folder))
        except Exception as error:  # rattler's errors share no base class
            raise ToolUnavailableError(f"conda-forge did not give {specs[0]}: {error}") from None

    return cached(f"tools/{name}", build) / "bin"


async def _install(specs: Sequence[str], folder: Path) -> None:
    packages = cache_root() / "downloads" / "conda"
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    records = await rattler.solve(
        [f"{alias.rstrip('/')}/conda-forge" if alias else "conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=packages / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=folder, cache_dir=packages, show_progress=False)
