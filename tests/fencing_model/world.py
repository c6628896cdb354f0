"""The simulated cluster: an API server that fails and lags, and controllers that crash."""

import random
from collections import defaultdict
from concurrent.futures import Future
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch

from rackwright.agent import kube as api
from rackwright.agent.fencing import bmc, controller, outbox, power, screenings
from rackwright.agent.fencing.settings import Receiver, Settings
from rackwright.agent.screening.nccl_log import Result
from rackwright.core import labels
from rackwright.core.decoding import decode
from rackwright.core.errors import StepFailedError

from .bmcs import LOGIN, Bmcs
from .jobs import Jobs
from .machines import GPUS, USUAL, Machine
from fake_cluster import NODES, PODS, FakeCluster

STEP = 2
ACROSS_A_SLOW_UPLINK = 150


class Crash(BaseException):
    pass


class Informer:
    """It may be behind, but never goes backwards."""

    def __init__(self, world, path, slim):
        self._world, self._path, self._slim = world, path, slim
        self._slimmed, self._items = {}, None

    def items(self):
        if self._world.down:
            return None
        if self._items is None or self._world.now >= self._world.lag_until:
            listed = {i["metadata"]["resourceVersion"]: i for i in self._world.listed(self._path)}
            self._slimmed = {v: self._slimmed.get(v) or self._slim(i) for v, i in listed.items()}
            self._items = list(self._slimmed.values())
        return self._items


class World(FakeCluster):
    def __init__(self, seed):
        super().__init__()
        self.random = chance = random.Random(seed)
        self.began, self.agenda, self.judge = self.now, defaultdict(list), None
        self.slow_uplinks, self.told = set(), {}
        self.lag_until = self.disturbed_at = self.now
        self.crash_in = self.error_rate = self.controller_skew = 0
        count, spares, per_leaf = chance.randint(6, 18), chance.randint(0, 3), chance.randint(2, 6)
        self.limit = chance.randint(1, 4)
        self.machines = {}
        for number in range(count):
            name, leaf = f"n{number:02}", f"leaf-{number // per_leaf}"
            is_spare, old = number >= count - spares, chance.random() < 0.3
            self.machines[name] = Machine(name, leaf, is_spare, old, chance.randint(40, 54))
            own = {labels.POOL: "gpu", labels.LEAF_GROUP: leaf, labels.BMC: name}
            own[labels.STATE] = "spare" if is_spare else "active"
            taints = [{"key": labels.SPARE, "effect": "NoSchedule"}] if is_spare else []
            node = {"metadata": {"labels": own}, "spec": {"taints": taints}}
            status = {"nodeInfo": {"systemUUID": self.machines[name].uuid}}
            self.store(f"{NODES}/{name}", node | {"status": status})
        self.jobs, self.bmcs = Jobs(self), Bmcs(self)
        self.bmc_login = LOGIN if chance.random() < 0.8 else None
        template = {"spec": {"containers": [{"resources": {"limits": GPUS}}]}}
        pool = {"selector": {labels.POOL: "gpu"}, "gpus": True, "template": template, "rails": []}
        pool |= dict.fromkeys(("expected", "inside", "loopback"), USUAL)
        self.settings = {"cluster": "a", "namespace": "system", "pools": {"gpu": pool}}
        self.settings |= {"fence": True, "limit": str(self.limit), "silent_after": 60}
        self.settings |= {"tolerance": 0.1, "timeout": 9}
        self.controllers = [None] * chance.randint(1, 2)
        self._measured, self.tested = {}, {}

    def run(self, seconds, judge):
        self.judge = judge

        def in_pods(*_):
            return self._nccl_tests

        in_pods.sweep = lambda *_: None
        stand_ins = {
            (controller, "Informer"): lambda _, path, slim, **__: Informer(self, path, slim),
            (controller, "InPods"): in_pods,
            (controller, "time"): SimpleNamespace(monotonic=lambda: self.now - self.began),
            (screenings, "threading"): SimpleNamespace(Thread=self._screening_thread),
            (outbox, "ThreadPoolExecutor"): lambda _: SimpleNamespace(submit=self._deliver),
            (power, "ThreadPoolExecutor"): lambda _: self.bmcs,
            (bmc.Bmc, "_request"): lambda own, *said: self.bmcs.request(own._address, *said[:2]),
            (api, "sys"): SimpleNamespace(stderr=SimpleNamespace(write=judge.log)),
        }
        with ExitStack() as stack:
            for (module, name), stand_in in stand_ins.items():
                stack.enter_context(patch.object(module, name, stand_in))
            while self.now < self.began + seconds:
                self._step()
        judge.at_the_end()

    def _step(self):
        self.now += STEP
        for action in self.agenda.pop(self.now, ()):
            action()
        for machine in self.machines.values() if not self.down else ():
            machine.report(self)
        if not self.down:
            self.jobs.step()
        for number, running in enumerate(self.controllers):
            try:
                self.controllers[number] = own = running or self._controller()
                own.tick(self.now + self.controller_skew)
            except Crash:
                self.controllers[number], self.disturbed_at = None, self.now
        self.judge.after_each_step()

    def _controller(self):
        audiences = ("operators", "tickets")
        receivers = {name: Receiver(name, "webhook", "") for name in audiences}
        name = f"{self.random.random()}"
        settings = decode(Settings, self.settings)
        return controller.Controller(self, settings, receivers, name, self.bmc_login)

    def later(self, seconds, action):
        self.agenda[self.now + max(1, int(seconds) // STEP) * STEP].append(action)

    def send(self, method, path, body):
        """A request may be lost, or only its answer, and its sender may die at either point."""
        self.crash_in -= 1
        failure = None
        if self.crash_in == 0:
            failure = Crash()
        elif self.error_rate and self.random.random() < self.error_rate:
            failure = api.ApiError(0, "timed out")
        if failure and self.random.random() < 0.5:
            raise failure
        target = path.removesuffix("/eviction").removesuffix("/status")
        before = self.objects.get(target)
        answer = super().send(method, path, body)
        if method != "GET" and before and target.startswith((NODES, PODS)):
            self.judge.written(before, self.objects.get(target))
        if failure:
            raise failure
        return answer

    def _deliver(self, _, receiver, events, __):
        self.told |= {(receiver.audience, event["id"]): event for event in events}
        (sent := Future()).set_result(None)
        return sent

    def _screening_thread(self, target, **_):
        """A screening takes a while, and measures the machines at its start or at its end."""
        at_first = self._snapshot() if self.random.random() < 0.5 else None

        def finish():
            self._measured = at_first or self._snapshot()
            target()

        return SimpleNamespace(start=lambda: self.later(self.random.randint(4, 40), finish))

    def _snapshot(self):
        return {
            name: (m.speed, m.is_broken, self.now >= m.plugin_at, m.leaf in self.slow_uplinks)
            for name, m in self.machines.items()
        }

    def _nccl_tests(self, groups, _):
        results = []
        for group in groups:
            self.tested |= {name: self._measured[name] for name in group}
            speeds, broken, offered, slow_uplink = zip(*map(self._measured.get, group), strict=True)
            if not all(offered):
                raise StepFailedError(f"A pod could not run on {group[offered.index(False)]}")
            if any(slow_uplink) and len({self.machines[name].leaf for name in group}) > 1:
                speeds = *speeds, ACROSS_A_SLOW_UPLINK
            speed = min(speeds) * self.random.uniform(0.99, 1.01)
            results.append(Result(failure="it timed out") if any(broken) else Result(speed))
        return results

    def notes(self, name):
        return self.objects[f"{NODES}/{name}"]["metadata"].get("annotations", {})

    def annotate(self, name, notes):
        self.change(f"{NODES}/{name}", {"metadata": {"annotations": notes}})

    def is_open(self, name):
        spec = self.objects[f"{NODES}/{name}"]["spec"]
        return not (spec["taints"] or spec.get("unschedulable"))

    def busy(self):
        return {pod["spec"]["nodeName"] for pod in self.listed(PODS)}
