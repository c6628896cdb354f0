"""Each answer that each check reads is spoilt in turn. None passes, and none is blamed on hardware."""

import re
from fnmatch import fnmatch

from node_states import states

from rackwright.agent import probe
from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts

from node_facts import healthy


def garbled(text):
    return re.sub(r"\w", "?", text)


TEXTS = {
    "blank": lambda text: "",
    "garbled": garbled,
    "cut": lambda text: text[: int(len(text) * 0.4)].rstrip("\n"),
    "an empty list": lambda text: "[]",
    "an empty object": lambda text: "{}",
}
ENDINGS = {
    "not installed": {"status": 127, "out": "", "err": "No such file or directory"},
    "killed": {"status": -9, "out": "", "err": ""},
    "hung": {"status": None, "out": "", "err": "no answer in 30 s"},
}
DRIVERS = ("nvidia-smi", "nvlink", "cuda", "rocm-smi", "npu-smi*", "hccn_tool *", "/*")
"""When one of these hangs, the driver or the mount behind it does."""
PASSES = [
    # The check, the answer, how it is spoilt, and why that is still an answer.
    ("*", "/proc/sys/kernel/osrelease", "cut", "5.14 is a release"),
    ("bios", "*/bios_version", "cut", "any text is a version, for the peers to judge"),
    ("nic-firmware", "*/fw_ver", "cut", "the same"),
    ("rdma-memlock", "/proc/self/limits", "cut", "the limit is whole"),
    ("npu-address", "hccn_tool *", "cut", "the address is whole"),
    ("pcie-acs", "pcie-acs", "cut", "the condition is whole"),
    ("secure-boot", "*/lockdown", "cut", "the mode is whole"),
    ("fabric-manager", "nvlsm", "cut", "a shorter number is a process too"),
    ("storage-answers", "/*", "cut", "a shorter number is room too"),
    ("os", "*/selinux/enforce", "blank, garbled, cut", "only its presence is asked"),
    ("nic-*", "*/node_type", "blank, garbled, cut", "the same"),
    ("gpudirect", "/sys/module/*", "garbled, cut", "the same"),
    ("secure-boot", "certificates", "garbled", "no signature is required"),
    ("gpu-nvlink", "nvidia-smi", ", ".join([*TEXTS, *ENDINGS]), "every link has answered"),
]


class Watched(Facts):
    """Notes what a check reads of a healthy node."""

    def __init__(self, gathered):
        super().__init__(gathered)
        self.commands, self.paths = {}, {}

    def output(self, command, statuses=(0,)):
        self.commands[command] = None
        return super().output(command, statuses)

    def file(self, path):
        if (text := super().file(path)) is not None:
            self.paths[path] = None
        return text

    def files(self, pattern):
        self.paths |= dict.fromkeys(found := super().files(pattern))
        return found


def one_of_each(names):
    """A node has many rails and devices, whose answers differ only in their numbers."""
    return {re.sub(r"0000:\S+?/|\d", "", name): name for name in reversed(names)}.values()


def spoilt(state, check, gathered):
    watched = Watched(gathered)
    assert check.faults(state, watched) == []
    for name in one_of_each(watched.commands):
        own = gathered["commands"][name]
        results = {how: own | {"out": spoil(own["out"])} for how, spoil in TEXTS.items()} | ENDINGS
        for how, result in results.items():
            if result != own:
                yield name, how, gathered | {"commands": gathered["commands"] | {name: result}}
    for path in one_of_each(watched.paths):
        for how in ("blank", "garbled", "cut"):
            files = gathered["files"] | {path: TEXTS[how](gathered["files"][path])}
            if files != gathered["files"]:
                yield path, how, gathered | {"files": files}
        others = {other: text for other, text in gathered["files"].items() if other != path}
        yield path, "failing", gathered | {"files": others, "errors": {path: "Input/output error"}}


def test_no_spoilt_answer_passes_or_fences():
    wrong, excused, seen = [], set(), set()
    for state in states().values():
        gathered = healthy(state)
        for check in checks_for(state):
            if check.name in seen and not check.fences:
                continue
            seen.add(check.name)
            for name, how, facts in spoilt(state, check, gathered):
                faults = check.faults(state, Facts(facts))
                hangs = how == "hung" and any(fnmatch(name, tool) for tool in DRIVERS)
                excuses = {
                    row
                    for row in PASSES
                    if all(map(fnmatch, (check.name, name), row)) and how in row[2].split(", ")
                }
                if not faults and excuses:
                    excused |= excuses
                elif not faults:
                    wrong.append(f"{check.name} passes with {name} {how}")
                elif check.fences and all(f.unknown for f in faults) == hangs:
                    wrong.append(f"{check.name} {'spares' if hangs else 'fences'} {name} {how}")
    assert not wrong, "\n".join(wrong)
    assert excused == set(PASSES)


def test_the_probe_tells_a_file_that_fails_from_one_that_is_absent(tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "LARGEST_FILE", 4)
    (tmp_path / "folder").mkdir()
    (tmp_path / "long").write_text("12345")
    facts = Facts(probe.gather({"files": [f"{tmp_path}/*", f"{tmp_path}/absent"]}))
    assert facts.reading(f"{tmp_path}/absent") is None
    assert "Is a directory" in str(facts.reading(f"{tmp_path}/folder"))
    assert "too large" in str(facts.reading(f"{tmp_path}/long"))
