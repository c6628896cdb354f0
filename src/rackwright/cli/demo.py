"""`make demo`: the whole cold start, or as much of it as this machine allows."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rackwright.cli.findings_text import describe_review
from rackwright.cli.output import note, say, step
from rackwright.cli.plan_text import describe_plan
from rackwright.core.progress import clock, counted
from rackwright.design_rules import review
from rackwright.lab import host
from rackwright.lab.control import Lab, default_spec
from rackwright.lab.job import run_job
from rackwright.lab.workstation import environment
from rackwright.project import Project
from rackwright.render import folder
from rackwright.runners.tools.background import EngineInstall
from rackwright.runners.tools.cache import ToolUnavailableError


def run_demo(*, keep: bool) -> int:
    """Take the lab from blank machines to a finished job, and return the exit status.

    With `keep`, the lab stays running afterwards.
    """
    started, project = time.monotonic(), Project(default_spec())
    obstacle = host.obstacle()
    if obstacle:
        _design(project)
        return _left_out(
            "the lab, bring-up, Pulumi, verify and the job", f"the lab cannot run here: {obstacle}"
        )
    lab = Lab()
    if lab.pid and lab.layout.spec != project.spec_path:
        say(f"The lab is running {lab.layout.spec}. Run 'rackwright lab down' first.")
        return 1
    with EngineInstall() as engine:
        _design(project)
        lab.down()
        try:
            status = _cold_start(lab, project, engine)
        finally:
            if not keep:
                lab.down()
    if status == 0:
        say(f"\nThe demo took {clock(time.monotonic() - started)}.")
        say(
            "The lab is still running; 'rackwright lab down' removes it."
            if keep
            else "The lab is removed. To look around in one: rackwright lab demo --keep"
        )
    return status


def _design(project: Project) -> None:
    plan = project.plan()
    note(f"==> plan {os.path.relpath(project.spec_path)}")
    say(describe_plan(plan, list(plan.clusters.values())))
    note("==> check")
    say(describe_review(review(project, plan)))
    note("==> render")
    with tempfile.TemporaryDirectory(prefix="rackwright-") as out:
        inputs = [folder.Inputs(cluster) for cluster in plan.clusters.values()]
        files = folder.render(Path(out), project, plan, inputs)
    step(f"{counted(len(files), 'file')}: switch configs, cable sheets, inventory and report")


def _cold_start(lab: Lab, project: Project, engine: EngineInstall) -> int:
    note("==> lab")
    try:
        lab.up(project, step)
    except ToolUnavailableError as error:
        return _left_out("the lab, bring-up, Pulumi, verify and the job", str(error))
    command = lab.inside([sys.executable, "-m", "rackwright", "up", project.spec_path])
    # The pulumi stage waits for the engine, which is being installed outside the lab's network.
    done = subprocess.run(
        command,
        env=environment(lab),
        stdin=subprocess.DEVNULL,  # the machines are blank, so there is nothing to ask
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    say(done.stdout)
    if re.search(r"^pulumi +failed", done.stdout, re.MULTILINE) and (failure := engine.failure()):
        return _left_out("Pulumi, verify and the job", failure)
    if done.returncode == 0:
        note("==> job")
        say(run_job(lab))
    return done.returncode


def _left_out(stages: str, why: str) -> int:
    say(f"\nLeft out: {stages}.\nWhy: {why}.")
    return 0
