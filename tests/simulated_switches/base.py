"""What every simulated switch has: a clock of its own, and a site that can depend on a route."""

from rackwright.errors import StepFailedError

ROUTE = "203.0.113.0/24"
CONNECT_TIMEOUT = 10


class Switch:
    """`running` and `saved` are its configurations. Time passes only when a test says so, or
    while a connection times out."""

    def __init__(self):
        self.time = 0
        self.commands = []
        self.route_carries = None
        """What stops working without the site's route: "management", "bgp" or "link"."""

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
        self.catch_up()

    def has_lost(self, what):
        return self.route_carries == what and ROUTE not in str(self.running)

    def is_up(self, port):
        return not (self.has_lost("link") and port == min(self.ports()))

    def close(self):
        pass
