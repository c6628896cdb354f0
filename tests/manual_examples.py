"""Runs the manual's examples as a reader would. docs/contributing/manual.md has the conventions."""

import io
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from unittest import mock

import pytest

from rackwright import cli
from rackwright.core import assets

DOCS = assets.locate("docs")
UPDATE = bool(os.environ.get("RACKWRIGHT_UPDATE_GOLDENS"))
LAB_PAGES = [
    DOCS / name
    for name in (
        "tutorial.md",
        "guides/bring-up-a-cluster.md",
        "guides/recover-from-a-failed-up.md",
        "guides/replace-a-node.md",
        "guides/upgrade-a-driver.md",
        "new-rack.md",
        "guides/run-a-job.md",
        "guides/find-a-slow-node.md",
    )
]
"""These work on the tutorial's project and its lab, in this order."""

_BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.M | re.S)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
_OFFLINE = re.compile(
    r"rackwright (init|size|catalog|plan|check|lock|render|hosts|downloads|recovery key"
    r"|job print .*--spec)\b|(cd|cat|cut|grep|head|ls|python|tail)\b"
)
"""Example specs hold addresses that may be in use, so nothing else runs outside the lab."""
_ONLY_LOOKS = re.compile(r"rackwright (job )?(status|logs|verify)\b|kubectl get ")
_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class FileBlock:
    name: str
    text: str
    is_diff: bool

    def write(self, folder):
        path = folder / self.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(patched(path.read_text(), self.text) if self.is_diff else self.text)


@dataclass(frozen=True)
class Command:
    line: str
    status: int
    output: str
    span: tuple[int, int]
    """Where the output is in the page."""

    @property
    def needs_lab(self):
        return self.line.startswith("rackwright lab ")

    def accepts(self, status, output):
        tidy = _without_measurements if self.needs_lab else str
        return status == self.status and matches(tidy(self.output), tidy(output))


def steps_of(text):
    """Yield the files that a page writes and the commands that it runs, in order."""
    for block in _BLOCK.finditer(text):
        language, title, body = block.groups()
        if title:
            yield FileBlock(title, body, is_diff=language == "diff")
        elif language == "console":
            assert body.startswith("$ "), f"a console block starts with a command: {body}"
            for command in _COMMAND.finditer(text, *block.span(3)):
                line, _, status = command[1].replace("\\\n", " ").partition("  # exits ")
                yield Command(line.strip(), int(status or 0), command[2], command.span(2))


def patched(text, diff):
    """Return the text with a diff applied. Hunks have no line numbers, and must fit one place."""
    for hunk in re.split(r"^@@.*\n", diff, flags=re.M):
        lines = hunk.splitlines(keepends=True)
        old, new = (
            "\n" + "".join(line[1:] for line in lines if line[0] != other) for other in "+-"
        )
        places = re.findall(f"(?={re.escape(old)})", text)
        assert len(places) == 1, f"this does not fit exactly one place in the file:\n{hunk}"
        text = text.replace(old, new)
    return text


def matches(shown, printed):
    """Return whether the page shows this output. `...` stands for any lines, or part of one."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("...")))
        for line in shown.splitlines(keepends=True)
    )
    return bool(re.fullmatch(pattern, printed))


def _without_measurements(text):
    """Times differ in each run, and counts of tasks in each release. A count of zero stays."""
    text = re.sub(r"\b(\d+ min )?[\d.]+ ?s\b|\b\d+m\b", "TIME", text)
    text = re.sub(r"\b[1-9][\d,]* (change|check|component|line|resource)s?\b", r"SOME \1s", text)
    return re.sub(r" +", " ", text)


class Reader:
    """Someone who follows pages in a home folder. Without `lab`, the lab's commands are skipped."""

    def __init__(self, home, *, lab=False, update=False):
        self.home, self.folder, self.lab, self.update = home, home, lab, update

    def follow(self, page):
        """Run a page's examples, and return how many commands ran."""
        self.folder, text = self.home, page.read_text()
        corrections, count = [], 0
        for step in steps_of(text):
            if isinstance(step, FileBlock):
                step.write(self.folder)
            elif self.lab or not step.needs_lab:
                count += 1
                status, output = self._run_patiently(step)
                if step.accepts(status, output):
                    continue
                if not (self.update and status == step.status):
                    pytest.fail(_mismatch(page, step, status, output), pytrace=False)
                corrections.append((step.span, output))
        for (start, end), output in reversed(corrections):
            text = text[:start] + output + text[end:]
        if corrections:
            page.write_text(text)
        return count

    def _run_patiently(self, command):
        """Repeat a command that only looks at the lab, as a reader does who waits for a job."""
        may_repeat = command.needs_lab and _ONLY_LOOKS.search(command.line)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not command.accepts(*(result := self._run(command))):
            if not may_repeat or time.monotonic() > deadline:
                break
            time.sleep(2)
        return result

    def _run(self, command):
        line, _, pipe = command.line.replace(" ~", f" {self.home}").partition(" | ")
        if not (command.needs_lab or _OFFLINE.match(line)) or (pipe and not _OFFLINE.match(pipe)):
            pytest.fail(f"this could reach a machine, so put it in an sh block: {command.line}")
        words = shlex.split(line)
        if words[0] == "cd":
            self.folder = (self.folder / words[1]).resolve(strict=True)
            return 0, ""
        if words[0] == "rackwright" and not command.needs_lab:
            status, output = self._in_process(words)
        else:
            status, output = self._in_subprocess(words)
        if pipe:
            _, output = self._in_subprocess(shlex.split(pipe), output)
        return status, output.replace(str(self.home), "~")

    def _in_process(self, words):
        printed = io.StringIO()
        with (
            chdir(self.folder),
            mock.patch.object(sys, "argv", words),
            redirect_stdout(printed),
            redirect_stderr(printed),
            pytest.raises(SystemExit) as ended,
        ):
            cli.main()
        return ended.value.code or 0, printed.getvalue()

    def _in_subprocess(self, words, stdin=""):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=os.environ | {"PATH": path, "LC_COLLATE": "C"},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
            check=False,
        )
        return done.returncode, done.stdout


def _mismatch(page, command, status, output):
    lines = unified_diff(
        command.output.splitlines(), output.splitlines(), "shown", "printed", lineterm=""
    )
    return "\n".join(
        [
            f"{page.name}: $ {command.line}",
            f"The page says that it exits {command.status}, and it exited {status}.",
            *lines,
        ]
    )
