"""`verify`'s checks the usual way: through testinfra, in turn, with an SSH command for each."""

import sys
import tempfile
import time
from pathlib import Path

import testinfra

from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.facts import Facts, probe_command
from rackwright.plan.nodes.state import node_state
from rackwright.project import Project, Selection
from rackwright.runners.ssh import ssh_config


def main(spec, *options):
    project = Project(Path(spec))
    plan = project.locked_plan()
    nodes = Selection().nodes(plan)
    with tempfile.TemporaryDirectory() as work:
        shared = f"ControlPath {work}/%n\n" if "--shared" in options else ""
        Path(work, "config").write_text(shared + ssh_config(project, plan, nodes))
        for node in nodes:
            host = testinfra.get_host(f"ssh://{node.name}", ssh_config=f"{work}/config")
            state = node_state(plan.clusters[node.cluster], node)
            for check in checks_for(state):
                sent = time.time()
                output = host.check_output(probe_command(needs_of(state, [check])))
                if faults := check.faults(state, Facts.from_output(output, sent)):
                    sys.exit(str(faults[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
