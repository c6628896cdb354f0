"""Remembers the stages that an `up` finished, so that one that was killed can resume."""

import json
from collections.abc import Iterable
from pathlib import Path

from rackwright.core.files import write_atomic


class Journal:
    """It exists while a run is unfinished. `inputs` ties it to one spec, lock and selection."""

    def __init__(self, path: Path, inputs: str) -> None:
        self.path, self.inputs = path, inputs
        try:
            saved = json.loads(path.read_text())
            saved = saved if saved["inputs"] == inputs else {}
        except (OSError, ValueError, LookupError, TypeError):
            saved = {}
        self.finished: list[str] = saved.get("finished", [])
        self.blank: set[str] = set(saved.get("blank", ()))
        """The devices and stacks that were not in service when this run came to them."""

    def record(self, stage: str) -> None:
        """Write down that a stage has finished."""
        self.finished.append(stage)
        self._write()

    def record_blank(self, names: Iterable[str]) -> None:
        """Write down that these devices or stacks were not in service when the run came to them."""
        self.blank.update(names)
        self._write()

    def _write(self) -> None:
        saved = {"inputs": self.inputs, "finished": self.finished, "blank": sorted(self.blank)}
        write_atomic(self.path, json.dumps(saved))

    def close(self) -> None:
        """Delete the journal, so that the next run starts from the first stage."""
        self.path.unlink(missing_ok=True)
