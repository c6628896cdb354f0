"""The real controller over an API server in memory, whose clock waits for the controller's I/O."""

from concurrent.futures import Future
from types import SimpleNamespace

from rackwright.agent.fencing import alerts, controller, outbox, power
from rackwright.agent.fencing.settings import BmcLogin, Receiver, Settings
from rackwright.core import labels
from rackwright.core.decoding import decode

from fake_cluster import NODES, PODS, FakeCluster

SETTINGS = {"cluster": "a", "namespace": "system", "fence": True, "limit": "2", "silent_after": 10}
SETTINGS |= {"pools": {"gpu": {"selector": {labels.POOL: "gpu"}}}}


def _at_once(function, *arguments):
    answer = Future()
    try:
        answer.set_result(function(*arguments))
    except Exception as error:
        answer.set_exception(error)
    return answer


class ControlledCluster(FakeCluster):
    def __init__(self, monkeypatch, settings, receivers, bmc_login=None):
        super().__init__()
        monkeypatch.setattr(controller, "Informer", self.informer)
        monkeypatch.setattr(controller, "time", SimpleNamespace(monotonic=lambda: self.now))
        for module in (alerts, outbox, power):
            threads = SimpleNamespace(submit=_at_once)
            monkeypatch.setattr(module, "ThreadPoolExecutor", lambda _, threads=threads: threads)
        receivers, login = decode(dict[str, Receiver], receivers), decode(BmcLogin, bmc_login)
        self._arguments = decode(Settings, settings), receivers, "one", login
        self.restart()

    def restart(self):
        self.controller = controller.Controller(self, *self._arguments)

    def wait(self, seconds, step=2):
        for _ in range(seconds // step):
            self.now += step
            self.controller.tick(self.now)

    def add_node(self, name, own_labels, uuid):
        node = {"metadata": {"labels": own_labels}, "spec": {}}
        self.store(f"{NODES}/{name}", node | {"status": {"nodeInfo": {"systemUUID": uuid}}})
        self.report(name, "Ready", "True")

    def add_pod(self, name, node, kind):
        about = {"labels": {labels.NAME: name, labels.KIND: kind}}
        spec = {"nodeName": node, "containers": [{}]}
        self.store(
            f"{PODS}/{name}", {"metadata": about, "spec": spec, "status": {"phase": "Running"}}
        )

    def running(self):
        pods = (pod for pod in self.listed(PODS) if pod["status"]["phase"] == "Running")
        return [pod["metadata"]["name"] for pod in pods]
