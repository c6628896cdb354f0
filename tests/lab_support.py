"""Drives the lab through the command line, as a user would."""

import dataclasses
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import yaml

from rackwright.core import assets
from rackwright.core.waiting import wait_until
from rackwright.lab.control import Lab
from rackwright.plan.overrides import merged

RACKWRIGHT = str(Path(sys.executable).with_name("rackwright"))
SPEC = "inventories/lab/fleet.yaml"


def lab_spec():
    """The default lab's spec, and its cluster, to edit."""
    spec = yaml.safe_load(assets.locate(SPEC).read_text())
    return spec, spec["clusters"]["lab"]


class Workspace:
    """A user's project folder, with Rackwright installed in the environment `home`."""

    def __init__(self, root, spec, home):
        self.root, self.command = root, str(home / "bin/rackwright")
        self.spec = root / SPEC
        self.spec.parent.mkdir(parents=True)
        self.spec.write_text(spec or assets.locate(SPEC).read_text())

    @classmethod
    def checkout(cls, root, spec=None):
        shutil.copy(assets.locate("Pulumi.yaml"), root)
        shutil.copytree(assets.locate("stacks"), root / "stacks")
        for name in ("playbooks", "roles", "policies"):
            (root / name).symlink_to(assets.locate(name))
        (root / ".venv").symlink_to(sys.prefix)
        return cls(root, spec, Path(sys.prefix))

    def run(self, *words, expect=0):
        done = subprocess.run(
            [self.command, *map(str, words)],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )
        assert done.returncode == expect, done.stdout[-5000:] + done.stderr[-5000:]
        return done

    def inside(self, *words, expect=0):
        return self.run("lab", "exec", "--", *words, expect=expect)

    def json(self, command, *options, expect=0):
        done = self.inside("rackwright", command, SPEC, "--json", *options, expect=expect)
        return json.loads(done.stdout)

    def bringup(self, *options, expect=0):
        """With Mitogen, for speed. The cold start's tests use stock Ansible."""
        return self.json("bringup", "--mitogen", *options, expect=expect)

    def faults(self, *options, platform=False):
        """The platform's checks take a GPU and some seconds, so they run only where asked for."""
        options += () if platform else ("--skip-platform",)
        done = self.inside("sh", "-c", f'rackwright verify {SPEC} --json "$@"; true', "-", *options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)["faults"]

    def require_healthy(self):
        assert eventually(lambda: not self.faults(), 90), self.faults()

    @contextmanager
    def editing(self):
        """Yields the cluster's section of the spec, then saves and locks it."""
        spec = yaml.safe_load(self.spec.read_text())
        yield spec["clusters"]["lab"]
        self.spec.write_text(yaml.safe_dump(spec, sort_keys=False))
        self.run("lock", SPEC)

    def start_pod(self, name, node, **spec):
        container = {"name": "main", "image": "lab.invalid/python:3"}
        container["command"] = ["python3", "-c", "import time; time.sleep(9999)"]
        spec = {
            "nodeName": node,
            "terminationGracePeriodSeconds": 1,
            "containers": [container],
        } | spec
        overrides = f"--overrides={json.dumps({'spec': spec})}"
        self.inside("kubectl", "run", name, "--image=x", overrides)
        self.inside("kubectl", "wait", "--for=condition=Ready", f"pod/{name}", "--timeout=90s")

    def up(self, *options, expect=0, yes=True):
        """Without `yes`, it fails if it has a question."""
        options += ("--yes",) if yes else ()
        return {s["stage"]: s for s in self.json("up", *options, expect=expect)["stages"]}

    def kubectl(self, *words):
        return json.loads(self.inside("kubectl", *words, "--output=json").stdout)

    def kubeconfig(self, cluster):
        return self.spec.with_name(".rackwright") / "clusters" / cluster / "kubeconfig"

    def on(self, machine, command, stdin=""):
        return Lab().shell(machine, command, stdin)

    def kill_up_at(self, event, *options, after=0.0, **fields):
        """Start `up`, and SIGKILL it and its children `after` seconds past an event.

        `event` is a class of `api.events`. Each of `fields` is a pattern that its field contains.
        """
        assert fields.keys() <= {field.name for field in dataclasses.fields(event)}
        up = ["rackwright", "up", SPEC, "--yes", "--events", *options]
        with subprocess.Popen(
            [self.command, "lab", "exec", "--", *up],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            seen = []
            for line in process.stderr:
                seen.append(line)
                reported = json.loads(line) if line.startswith('{"event"') else {}
                if reported.get("event") == event.__name__ and all(
                    re.search(pattern, reported[name]) for name, pattern in fields.items()
                ):
                    time.sleep(after)
                    os.killpg(process.pid, signal.SIGKILL)
                    break
        assert process.returncode == -signal.SIGKILL, "".join(seen)


def eventually(look, seconds=60):
    return wait_until(look, timeout=seconds, interval=0.5)


def host_footprint():
    """Everything of the host's that a lab could leave behind."""

    def output(*words):
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    namespaces = set()
    for kind in ("net", "pid", "uts", "ipc", "cgroup", "mnt"):
        for link in Path("/proc").glob(f"[0-9]*/ns/{kind}"):
            try:
                namespaces.add(str(link.readlink()))
            except OSError:
                continue
    settings = ("kernel/panic", "vm/overcommit_memory", "net/ipv4/ip_forward", "kernel/hostname")
    return {
        "namespaces, and so processes": namespaces,
        "mounts": Path("/proc/self/mounts").read_text(),
        "loop devices": output("losetup", "--list", "--output", "NAME,BACK-FILE"),
        "cgroups": output("find", "/sys/fs/cgroup", "-type", "d", "-name", "*rackwright*"),
        "links and routes": output("ip", "-brief", "link") + output("ip", "route"),
        "settings": [Path("/proc/sys", name).read_text() for name in settings],
    }


def left_behind(before):
    """The parts of the footprint that differ from `before`. A namespace that ended is not one."""
    left = {}
    for part, now in host_footprint().items():
        if isinstance(now, set):
            if new := now - before[part]:
                left[part] = new
        elif now != before[part]:
            left[part] = {"before": before[part], "now": now}
    return left


def platform_spec():
    """The default lab with tests/lab_specs/platform.yaml over it."""
    overlay = lab_overlay("platform")
    spec = merged(lab_spec()[0], overlay)
    lab, hub = spec["clusters"]["lab"], spec["clusters"]["hub"]
    del lab["tenants"]["research"]["quota"]["gpus"]
    hub |= {"access": lab["access"], "software": lab["software"]}
    hub["pools"] = {"control": lab["pools"]["control"]}
    hub["fabrics"] = {name: lab["fabrics"][name] for name in ("management", "oob")}
    return yaml.safe_dump(spec, sort_keys=False)


def storage_spec():
    """Two small clusters of the default lab's kind, with tests/lab_specs/storage.yaml over them."""
    spec, lab = lab_spec()
    del lab["fabrics"]["compute"], lab["pools"]["gpu"], lab["tenants"], lab["storage"]
    spec["clusters"]["hub"] = lab
    overlay = lab_overlay("storage")
    return yaml.safe_dump(merged(spec, overlay), sort_keys=False)


def metadata_spec():
    spec, lab = lab_spec()
    del lab["fabrics"]["compute"], lab["pools"]["gpu"], lab["tenants"], lab["storage"]
    return yaml.safe_dump(merged(spec, lab_overlay("metadata")), sort_keys=False)


def health_spec():
    return yaml.safe_dump(merged(lab_spec()[0], lab_overlay("health")), sort_keys=False)


def lab_overlay(name):
    return yaml.safe_load((Path(__file__).parent / f"lab_specs/{name}.yaml").read_text())
