"""What is true of a simulated machine, and what its kubelet and agent tell the API server."""

from dataclasses import dataclass, field
from uuid import NAMESPACE_DNS, uuid5

from rackwright.core import labels

from fake_cluster import NODES, PODS

USUAL, GPUS = 400, {"nvidia.com/gpu": "8"}
NEVER = float("-inf")


@dataclass
class Machine:
    name: str
    leaf: str
    is_spare: bool
    has_old_agent: bool
    """The agent of 0.1 times its heartbeats by the node's clock, and pauses when that goes back."""
    grace: int
    """How long Kubernetes takes to give it up."""
    skew: int = 0
    speed: int = USUAL
    own_fault: str = ""
    rail_is_down: bool = False
    off_since: float | None = None
    is_cut_off: bool = False
    """From the API server alone. Its pods go on writing."""
    writers: dict = field(default_factory=dict)
    """The job of each process that truly runs, by its pod's path."""
    silent_since: float = NEVER
    is_unreadable: bool = False
    agent_is_dead: bool = False
    undecided_until: float = NEVER
    plugin_at: float = NEVER
    """When its device plugin registers."""
    ready: str = ""
    said: tuple = ()
    said_at: float = NEVER
    _heard_at: float = NEVER
    _posted_at: float = NEVER
    _beat: float = NEVER
    _knows_it_is_fenced: bool = False
    _offers: bool = False

    @property
    def fault(self):
        return self.own_fault or ("rail-link: rail0 is down" if self.rail_is_down else "")

    @property
    def is_broken(self):
        return bool(self.fault) or not self.is_connected

    @property
    def is_connected(self):
        return self.off_since is None and not self.is_cut_off

    @property
    def uuid(self):
        return str(uuid5(NAMESPACE_DNS, self.name))

    def power_off(self, world):
        if self.off_since is None:
            self.off_since, self.writers = world.now, {}

    def power_on(self, world):
        if self.off_since is not None:
            self.off_since, self.plugin_at = None, world.now + world.random.randint(0, 60)
            self.restart_agent(world.now + world.random.randint(0, 12))

    @property
    def shows_trouble(self):
        return self.ready == "Unknown" or self.said[:1] == ("True",)

    def restart_agent(self, until):
        self.agent_is_dead, self.undecided_until, self._beat = False, until, NEVER

    def report(self, api):
        if self.is_connected:
            self._heard_at = api.now
            self._kubelet(api)
            self._pods(api)
            if not self.agent_is_dead:
                self._agent(api)
        elif self.ready != "Unknown" and api.now - self._heard_at > self.grace:
            self.ready, self.silent_since = "Unknown", api.now
            api.report(self.name, "Ready", "Unknown")  # by the control plane's clock

    def _kubelet(self, api):
        if self.ready != "True" or api.now - self._posted_at >= 300:
            self.ready, self._posted_at = "True", api.now
            api.report(self.name, "Ready", "True", self.skew)
        if (offers := api.now >= self.plugin_at) != self._offers:
            self._offers, devices = offers, GPUS if offers else dict.fromkeys(GPUS, "0")
            api.change(f"{NODES}/{self.name}", {"status": {"allocatable": devices}})

    def _pods(self, api):
        """The kubelet stops what is not wanted, and after a boot may start what still is."""
        own = {
            path: pod
            for path, pod in api.objects.items()
            if path.startswith(PODS) and pod["spec"]["nodeName"] == self.name
        }
        self.writers = {}
        for path, pod in own.items():
            if "deletionTimestamp" in pod["metadata"] or pod["status"]["phase"] == "Failed":
                del api.objects[path]
            else:
                self.writers[path] = pod["metadata"]["labels"][labels.NAME]

    def _agent(self, api):
        saying = "False", "NoFinding", ""
        if self.fault:
            saying = "True", "Found", self.fault
        elif self.is_unreadable:
            saying = "Unknown", "Unreadable", ""
        elif api.now < self.undecided_until:
            saying = "Unknown", "NoFinding", ""
        clock = api.now + (self.skew if self.has_old_agent else 0)
        period = 10 if self._knows_it_is_fenced or self.fault else 300
        if saying != self.said or clock - self._beat >= period:
            status, reason, message = self.said = saying
            api.report(self.name, labels.FAULT, status, self.skew, reason=reason, message=message)
            self.said_at, self._beat = api.now, clock
            self._knows_it_is_fenced = labels.FENCED in api.notes(self.name)
