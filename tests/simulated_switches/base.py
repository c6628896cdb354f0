"""What every simulated switch has: a clock of its own, and a site that can depend on a route."""

from rackwright.core.errors import StepFailedError

ROUTE = "203.0.113.0/24"
CONNECT_TIMEOUT = 10


class Switch:
    """`running` and `saved` are its configurations. Time passes only when a test says so, or
    while a connection times out."""

    def __init__(self):
        self.time = 0
        self.commands = []
        self.route_carries = None
        """What stops without the site's route: "management", "bgp", "link" or "keepalives"."""
        self.hold_time = 9
        """What its sessions agreed on when they came up."""
        self._silence = 0

    def __call__(self, command, stdin=""):
        if not self.has_lost("management"):
            self.commands.append(command)
            output = self.answer(command, stdin)
            self.catch_up()
            if not self.has_lost("management"):
                return output
        self.wait(CONNECT_TIMEOUT)
        raise StepFailedError("ssh: Connection timed out")

    def wait(self, seconds):
        self.time += seconds
        self._silence = self._silence + seconds if self.has_lost("keepalives") else 0
        self.catch_up()

    def has_lost(self, what):
        if what == "bgp" and self.has_lost("keepalives"):
            return self._silence >= self.hold_time
        return self.route_carries == what and ROUTE not in str(self.running)

    def is_up(self, port):
        return not (self.has_lost("link") and port == min(self.ports()))

    def close(self):
        pass
