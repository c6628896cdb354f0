"""The machines' BMCs, under the controller's own Redfish client. They can be slow, dead or deaf."""

import json
from concurrent.futures import Future
from functools import partial

from rackwright.agent.fencing.bmc import BmcError
from rackwright.agent.fencing.settings import BmcLogin
from rackwright.core import labels

LOGIN = BmcLogin("admin", "simulated", 443, None)


class Bmcs:
    def __init__(self, world):
        self._world = world
        self.wiring = {name: name for name in world.machines}
        """The machine that answers at each node's BMC address, which is the node's name."""
        self.dead, self.deaf = set(), set()

    def request(self, address, method, path):
        world, machine = self._world, self._world.machines[self.wiring[address]]
        if machine.name in self.dead:
            raise BmcError("does not answer: timed out")
        if method == "POST":
            world.judge.powering_off(machine, labels.FENCED in world.notes(machine.name))
            if machine.name not in self.deaf:
                world.later(world.random.randint(2, 12), partial(self._power_off, machine))
            return b""
        if path.endswith("Systems"):
            return json.dumps({"Members": [{"@odata.id": f"{path}/1"}]})
        reset = {"#ComputerSystem.Reset": {"target": f"{path}/reset"}}
        power = "On" if machine.off_since is None else "Off"
        return json.dumps({"Boot": {}, "UUID": machine.uuid, "PowerState": power, "Actions": reset})

    def _power_off(self, machine):
        """Someone powers it on again, perhaps before the controller has acted on its being off."""
        world = self._world
        if machine.off_since is None:
            machine.power_off(world)
            world.later(world.random.choice((4, 10, 30, 200)), partial(machine.power_on, world))

    def submit(self, function, *arguments):
        """A thread's work is done at one moment, and its answer arrives at a later one."""
        world, answer = self._world, Future()

        def work():
            try:
                settle = partial(answer.set_result, function(*arguments))
            except BaseException as error:  # the controller's crash too
                settle = partial(answer.set_exception, error)
            world.later(world.random.choice((2, 2, 2, 16)), settle)

        world.later(2, work)
        return answer
