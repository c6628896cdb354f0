import threading

import pytest

from chat import Chat


@pytest.fixture
def chat():
    with Chat(("127.0.0.1", 0), "the key") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
