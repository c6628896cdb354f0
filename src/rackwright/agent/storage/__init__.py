"""The scripts that work on a store, on a node or in a pod."""

from pathlib import Path


def script(name: str) -> str:
    """Return the text of the script with this file name."""
    return Path(__file__).with_name(name).read_text()
