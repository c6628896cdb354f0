"""Runs commands on a switch over SSH."""

from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.plan.network.model import Switch
from rackwright.project import Project
from rackwright.render.nos import Shell, system_for
from rackwright.runners.ssh import run_over_ssh, ssh_options


def switch_shell(project: Project, cluster: ClusterPlan, switch: Switch) -> Shell:
    """Return a shell on a switch, by its management port or else by its loopback address."""
    address = (cluster.management_of(switch)[0] or str(switch.loopback)).partition("/")[0]
    system = system_for(cluster.networks[switch.fabric].hardware.nos)
    user = cluster.spec.access.switch_user or system.administrator
    # A shared connection would outlive a change that keeps every new login out.
    ssh = ["ssh", "-o", "ControlPath=none", *ssh_options(project, cluster)]

    def shell(command: str, stdin: str = "") -> str:
        try:
            return run_over_ssh(ssh, user, address, command, stdin)
        except StepFailedError as error:
            raise StepFailedError(f"{switch.name} at {error}") from None

    return shell
