"""Locks small fleets, edits them at random, and has the rendered files say whether that was safe."""

import json
from collections import Counter
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from random import Random

import yaml
from rendered_site import History, Site, rendered
from spec_edits import KEYS, Editor, found_at

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.project import Project

FLEETS = yaml.safe_load(Path(__file__).with_name("edited_fleets.yaml").read_text())["fleets"]
HOSTS = "name,pool,notes,serial\nfir,gpu,,\nbox,gpu,,\n"
ATTEMPTS = 25
"""To find an edit of a key that leaves the spec valid."""
_POOLS = "clusters.*.pools.*"
COMING_AND_GOING = [
    key
    for key in KEYS
    if str(key) in (_POOLS, f"{_POOLS}.count", f"{_POOLS}.nodes.#", f"{_POOLS}.nodes.#.state")
    or str(key) in ("clusters.*", f"{_POOLS}.fabrics", "clusters.*.fabrics.storage")
]
LAYOUT = [
    key
    for key in KEYS
    if key.path[0] == "addressing"
    or key.path[:2] in (("catalog", "servers"), ("catalog", "switches"))
    or key.path[2:3] in (("pools",), ("fabrics",), ("racks",))
]


@cache
def _locked():
    """The lock and the site of each fleet that has been started in this process."""
    return {}


class Session:
    """One operator's folder. `outcomes` counts how the edits ended."""

    def __init__(self, folder, name, seed):
        self.random, self.document = Random(seed), FLEETS[name]
        self.project, self.outcomes, self.story = Project(folder), Counter(), [f"{name}, {seed}"]
        self.versions = [self.document]
        for file in ("hosts.csv", "more.csv"):
            (folder / file).write_text(HOSTS + "ivy,gpu,,\n" * (file == "more.csv"))
        self.project.lock_path.unlink(missing_ok=True)
        if name not in _locked():
            self.write(self.document)
            site = Site(rendered(self.project.lock()))
            _locked()[name] = self.project.lock_path.read_text(), site
        lock, site = _locked()[name]
        self.project.lock_path.write_text(lock)
        self.history = History(site)

    def write(self, document):
        self.project.spec_path.write_text(json.dumps(document, indent=1))

    def _live(self):
        """Return names, racks and addresses that are, or were, in use."""
        places = self.history.places.items()
        racks = {value[1] for (_, what), value in places if what == "rack"}
        addresses = {v for (_, what), v in places if isinstance(v, str) and v.count(".") == 3}
        names = {device for (device, _), _ in places}
        following = {
            str(ip_address(a) + 1) for a in addresses if a.startswith("10.20.") and "/" not in a
        }
        return sorted(racks | addresses | names | following)

    def edit(self, key, attempts=ATTEMPTS):
        """Edit the key until the spec is valid, lock, and judge. Return whether that happened."""
        editor = Editor(self.random, self._live())
        for _ in range(attempts):
            document, told = editor.edit(self.document, key)
            if json.dumps(document) != json.dumps(self.document) and self.lock(document, told):
                return True
        return False

    def undo(self):
        return self.lock(self.random.choice(self.versions), "go back to an earlier spec")

    def lock(self, document, told):
        before = self.project.lock_path.read_text()
        self.write(document)
        try:
            plan, flagged = self.project.lock(), False
        except (BadInputError, StepFailedError) as refusal:
            assert self.project.lock_path.read_text() == before
            if isinstance(refusal, BadInputError):
                other_fleet = document.get("name") != self.document["name"]
                self.outcomes["other fleet" if other_fleet else "invalid"] += 1
                return other_fleet
            plan, flagged = self.project.lock(allow_moves=True), True
        assert document["name"] == self.document["name"], "another fleet's spec was locked"
        if self.project.lock_path.read_text() != before:
            plan = self.project.locked_plan()
            assert plan.lock == plan.previous, [*self.story, told]
        try:
            site, known = Site(rendered(plan)), self.history.last
        except BadInputError:  # such as a switch OS that has no renderer: nothing can go live
            self.project.lock_path.write_text(before)
            self.outcomes["invalid"] += 1
            return False
        self.story.append(told + " with --allow-moves" * flagged)
        self.document = document
        self.versions.append(document)
        conflicts = self.history.conflicts(site)
        if flagged:
            self.outcomes["needed the flag" if conflicts else "flagged, with none seen"] += 1
            self.history = History(site)
        else:
            assert not conflicts, "\n".join([*self.story, "passed, but:", *conflicts[:5]])
            self.outcomes["passed" if site.places == known.places else "added or removed"] += 1
        return True


def edit_once(folder, key, seed):
    """Edit one key of whichever fleet takes an edit of it. Return the outcomes."""
    random, outcomes = Random(f"{key} {seed}"), Counter()

    def depth(name):
        paths = (key.path[:n] for n in range(len(key.path)))
        return sum(bool(list(found_at(FLEETS[name], path))) for path in paths) + random.random() * 2

    for name in sorted(FLEETS, key=depth, reverse=True):
        session = Session(folder, name, f"{key} {seed}")
        done = session.edit(key)
        outcomes += session.outcomes
        if done:
            return outcomes
    return outcomes + Counter(["never valid"])


def edit_in_sequence(folder, seed, steps):
    """Devices come and go, with a lock after each step. Return the outcomes."""
    session = Session(folder, Random(seed).choice(["planned", "brownfield"]), seed)
    for _ in range(steps):
        draw = session.random.random()
        if draw < 0.15:
            session.undo()
        else:
            session.edit(session.random.choice(COMING_AND_GOING if draw < 0.75 else LAYOUT), 8)
    return session.outcomes
