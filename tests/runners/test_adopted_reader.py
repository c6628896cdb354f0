"""How the reader of an adopted cluster tells what is absent from what it cannot read."""

from types import SimpleNamespace

import pytest

from rackwright.agent.kube import Api, ApiError
from rackwright.core.errors import StepFailedError
from rackwright.operations.adoption import reader


def failing_reader(monkeypatch, status):
    class Failing(Api):
        def send(self, method, path, body):
            raise ApiError(status, "the cause")

    monkeypatch.setattr(reader, "connect", lambda *_: Failing())
    return reader.Reader(None, SimpleNamespace(name="a"))


def test_a_kind_that_does_not_exist_has_no_objects(monkeypatch):
    absent = failing_reader(monkeypatch, 404)
    assert (absent.items("nvidia.com/v1", "clusterpolicies"), absent.crd("a.b")) == ([], None)


@pytest.mark.parametrize(
    ("status", "message"), [(403, "a's nodes cannot be read"), (0, "a cannot be reached")]
)
def test_only_silence_counts_as_unreachable(monkeypatch, status, message):
    with pytest.raises(StepFailedError, match=message) as raised:
        failing_reader(monkeypatch, status).nodes()
    assert isinstance(raised.value, reader.UnreachableError) == (status == 0)
