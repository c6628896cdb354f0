from pathlib import Path

import pytest


@pytest.fixture
def extend(monkeypatch):
    """Adds a folder of tests/seams/made_up, or any other, to a package's `__path__`."""

    def add(package, folder):
        folder = Path(__file__).with_name("made_up") / folder
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])

    return add
