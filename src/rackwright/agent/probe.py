"""Gathers a node's facts in one round trip. Run as root: `python3 probe.py REQUEST_JSON`.

It is sent to nodes as it stands, so it uses the standard library only and runs on Python 3.9.
It judges nothing and changes nothing.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time

TYPE_CHECKING = False  # importing typing takes a tenth of the run
if TYPE_CHECKING:
    from typing import Any

TIMEOUT = 30.0
LARGEST_FILE = 8 << 20
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
DRIVER_CONTAINER, GKE = "/run/nvidia/driver", "/home/kubernetes/bin/nvidia"
DRIVER_READY = "/run/nvidia/validations/.driver-ctr-ready"
_hung: dict[tuple[str, ...], threading.Thread] = {}
"""The agent asks again and again, and must not pile up processes that no signal ends."""


def run_all(commands: dict[str, list[str]], timeout: float) -> dict[str, dict[str, Any]]:
    """Run the commands side by side. One that hangs in the kernel is reported and left behind."""
    results: dict[str, dict[str, Any]] = {}
    started: dict[str, int] = {}

    def run(name: str) -> None:
        try:
            process = subprocess.Popen(
                commands[name],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                env={**os.environ, "PATH": f"{os.environ.get('PATH', '')}:{PATH}", "LC_ALL": "C"},
                start_new_session=True,
            )
        except OSError as error:
            results[name] = {"status": 127, "out": "", "err": error.strerror}
            return
        started[name] = process.pid
        out, err = process.communicate()
        results[name] = {"status": process.returncode, "out": out, "err": err}

    stuck = {words for words, thread in list(_hung.items()) if thread.is_alive()}
    threads = {
        name: threading.Thread(target=run, args=(name,), daemon=True)
        for name, words in commands.items()
        if tuple(words) not in stuck
    }
    for thread in threads.values():
        thread.start()
    deadline = time.monotonic() + timeout
    for thread in threads.values():
        thread.join(max(deadline - time.monotonic(), 0))
    finished = dict(results)
    for name in commands.keys() - finished.keys():
        finished[name] = {"status": None, "out": "", "err": f"no answer in {timeout:g} s"}
        if name in threads:
            _hung[tuple(commands[name])] = threads[name]
        with contextlib.suppress(OSError, KeyError):
            os.killpg(started[name], signal.SIGKILL)
    return finished


def read_all(patterns: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return each file's text by path, and why each other file that exists could not be read."""
    files, errors = {}, {}
    for path in (path for pattern in patterns for path in glob.glob(pattern)):
        try:
            # /proc/sys sets aside as much memory as a read asks for, and refuses a large one.
            text = ""
            with open(path, errors="replace") as file:
                while len(text) <= LARGEST_FILE and (block := file.read(1 << 16)):
                    text += block
        except FileNotFoundError:
            continue
        except OSError as error:
            errors[path] = error.strerror or "cannot be read"
            continue
        if len(text) > LARGEST_FILE:
            errors[path] = "too large to read"
        else:
            files[path] = text
    return files, errors


def from_operator(command: list[str], root: str = "") -> list[str]:
    """Return the command, changed to run nvidia-smi from where an operator or a cloud put it."""
    if command[0] != "nvidia-smi":
        return command
    if os.path.exists(f"{root}{DRIVER_CONTAINER}/usr/bin/nvidia-smi"):
        if not os.path.exists(root + DRIVER_READY):  # nvidia-smi would call the driver broken
            return ["sh", "-c", "echo the GPU operator is still installing its driver >&2; exit 1"]
        return ["chroot", DRIVER_CONTAINER, *command]
    if os.path.exists(f"{root}{GKE}/bin/nvidia-smi"):
        return ["env", f"LD_LIBRARY_PATH={GKE}/lib64", f"{GKE}/bin/nvidia-smi", *command[1:]]
    return command


def gather(request: dict[str, Any]) -> dict[str, Any]:
    """Run the request's commands, read its files and resolve its links. Return the facts.

    With a `root`, the process first changes its own root to that folder.
    """
    began, commands = time.time(), request.get("commands", {})
    if request.get("root"):
        os.chroot(request["root"])
        os.chdir("/")
        commands = {name: from_operator(command) for name, command in commands.items()}
    results = run_all(commands, request.get("timeout", TIMEOUT))
    for name, pattern in request.get("omit", {}).items():
        results[name]["out"] = re.sub(pattern, "", results[name]["out"])
    files, errors = read_all(request.get("files", []))
    return {
        "hostname": os.uname().nodename,
        "commands": results,
        "files": files,
        "errors": errors,
        "links": {
            pattern: [os.path.realpath(path) for path in sorted(glob.glob(pattern))]
            for pattern in request.get("links", [])
        },
        "clock": [began, time.time()],
    }


if __name__ == "__main__":
    # Kubernetes' client would turn a pod's log that is JSON alone into Python's notation.
    sys.stdout.write(f"facts: {json.dumps(gather(json.loads(sys.argv[1])))}\n")
