"""What `check` prints for each bad spec in tests/golden/errors. Those named rule-* can be planned."""

import shutil

import pytest

from goldens import FOLDER, assert_golden


@pytest.mark.parametrize("path", sorted(FOLDER.glob("errors/*.yaml")), ids=lambda path: path.stem)
def test_the_messages(rackwright, path):
    shutil.copy(path, "fleet.yaml")
    said = rackwright("check", "fleet.yaml", expect=1 if path.stem.startswith("rule") else 2)
    assert_golden(f"errors/{path.stem}.txt", said.out + said.err)
