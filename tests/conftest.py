import sys

import pytest
from hypothesis import HealthCheck, settings

from rackwright import cli

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rackwright(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words, expect=0):
        monkeypatch.setattr(sys, "argv", ["rackwright", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        said = capsys.readouterr()
        assert (ended.value.code or 0) == expect, said.out + said.err
        return said

    return run


@pytest.fixture
def spec(tmp_path):
    """Writes fleet.yaml."""

    def write(text):
        (tmp_path / "fleet.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "fleet.yaml"

    return write
