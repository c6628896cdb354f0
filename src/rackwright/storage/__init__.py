"""Work on the data in a cluster's stores: warming, copying, measuring and restoring it."""

from pathlib import Path


def script(name: str) -> str:
    return (Path(__file__).parent / "scripts" / name).read_text()
