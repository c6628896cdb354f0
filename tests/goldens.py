"""Compares output with the files under tests/golden. `make goldens` rewrites them."""

import hashlib
import os
from pathlib import Path

FOLDER = Path(__file__).parent / "golden"


def digest(content):
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :12
    ]


def assert_golden(name, text):
    path = FOLDER / name
    if os.environ.get("RACKWRIGHT_UPDATE_GOLDENS"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert text == path.read_text(), f"If the change to {name} is meant, run: make goldens"
