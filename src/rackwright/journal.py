"""Remembers the stages that an `up` finished, so that one that was killed can resume."""

import json
from pathlib import Path

from rackwright.files import write_atomic


class Journal:
    """It exists while a run is unfinished. `inputs` ties it to one spec, lock and selection."""

    def __init__(self, path: Path, inputs: str) -> None:
        self.path, self.inputs = path, inputs
        try:
            saved = json.loads(path.read_text())
            self.finished: list[str] = saved["finished"] if saved["inputs"] == inputs else []
        except (OSError, ValueError, LookupError, TypeError):
            self.finished = []

    def record(self, stage: str) -> None:
        self.finished.append(stage)
        write_atomic(self.path, json.dumps({"inputs": self.inputs, "finished": self.finished}))

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
