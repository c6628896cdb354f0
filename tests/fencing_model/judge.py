"""The promises of docs/health.md, checked against what is true of each simulated machine."""

import json
from collections import Counter, defaultdict

from rackwright.core import labels

from .machines import NEVER, USUAL
from fake_cluster import NODES, PODS

_STALE_SECONDS, _PROMPT_SECONDS = 140, 50
_TOLD_SECONDS = 260
"""From a node's silence to a restart or a message, if nothing disturbs the controller."""


def _notes(item):
    return item["metadata"].get("annotations", {})


class Judge:
    def __init__(self, world):
        self.world, self.outage, self.cordoned = world, [], set()
        self.broken = {}
        """By promise, the first time that it was broken."""
        self.done, self.lines = Counter(), []
        self._broken_at, self._shown_at, self._back_at, self._fenced_at, self._last_fenced = (
            defaultdict(lambda: NEVER) for _ in range(5)
        )
        self._due, self._unfenced_xid_at, self._fences = {}, {}, Counter()

    def log(self, text):
        self.lines.append(f"{self.world.now - self.world.began} s: {text.rstrip()}")

    def expect(self, holds, promise, name):
        if not holds:
            self.broken.setdefault(promise, f"{name} at {self.world.now - self.world.began} s")

    def starting(self, job):
        for machine in self.world.machines.values():
            alone = job not in machine.writers.values()
            self.expect(alone, "a job never has two writers", machine.name)

    def powering_off(self, machine, is_fenced):
        self.done["requests to power off"] += 1
        is_due = is_fenced and machine.ready == "Unknown" and self._is_unattended(machine)
        self.expect(is_due, "only a silent, fenced node is powered off", machine.name)

    def written(self, before, after):
        """Judge one write of a controller."""
        if node := before["spec"].get("nodeName"):
            self.done["evictions"] += 1
            lately = self.world.now - self._last_fenced[node] < 30
            self.expect(lately, "only a fenced node's work is evicted", node)
            return
        machine, old, new = (
            self.world.machines[after["metadata"]["name"]],
            *map(_notes, (before, after)),
        )
        if labels.FENCED in new.keys() - old.keys():
            self._fenced(machine, json.loads(new[labels.FENCED]), old)
        if labels.FENCED in old.keys() - new.keys():
            self._returned(machine)
        if labels.FENCED in old.keys() & new.keys():
            accused = old[labels.FENCED] != new[labels.FENCED]
        else:
            accused = new.get(labels.FAILED_SCREENING) not in (
                None,
                old.get(labels.FAILED_SCREENING),
            )
        if accused:
            self._accused(machine)
        if new.get(labels.STANDS_IN) not in (None, old.get(labels.STANDS_IN)):
            self.done["spares called up"] += 1
            fit = not (machine.shows_trouble or labels.FAILED_SCREENING in new)
            self.expect(fit, "no faulty spare is called up", machine.name)
        kept = after["spec"].get("unschedulable") or machine.name not in self.cordoned
        self.expect(kept, "someone else's cordon is never lifted", machine.name)

    def _fenced(self, machine, record, notes):
        name, now = machine.name, self.world.now
        self.done["fences"] += 1
        self._fences[name] += 1
        self._unfenced_xid_at.pop(name, None)
        self._fenced_at[name] = self._last_fenced[name] = now
        self.expect(len(self._out_of_service()) <= self.world.limit, "the limit holds", name)
        self.expect(labels.CORDONED_FOR not in notes, "an attended node is left alone", name)
        if record["kind"] == "screening":
            return  # that verdict has been judged
        lately = now - self._broken_at[name] < _STALE_SECONDS
        self.expect(lately, "a stale fault is not acted on", name)
        if machine in self.outage and record["reason"].startswith(("rail-link", "it has gone")):
            others = [m for m in self.outage if m is not machine and self._is_unattended(m)]
            back = [m for m in others if 20 < now - self._back_at[m.name] < 200]
            spared = len(back) < 2
            self.expect(spared, "no node is fenced for a recovering outage", name)

    def _returned(self, machine):
        self.done["returns"] += 1
        self.expect(machine.speed == USUAL, "no slow node returns", machine.name)
        vouched = machine.said[0] == "False" and machine.said_at > self._fenced_at[machine.name]
        promise = "a node returns only on its agent's word since the fence"
        self.expect(vouched and machine.ready == "True", promise, machine.name)

    def _accused(self, machine):
        self.done["failed screenings"] += 1
        speed, was_broken, *_ = self.world.tested[machine.name]
        if speed == USUAL:
            self.expect(was_broken, "no good node fails screening", machine.name)

    def _is_unattended(self, machine):
        return labels.CORDONED_FOR not in self.world.notes(machine.name)

    def _out_of_service(self):
        machines = self.world.machines.values()
        return {m.name for m in machines if not m.is_spare and self._is_fenced(m)}

    def _is_fenced(self, machine):
        return labels.FENCED in self.world.notes(machine.name)

    def after_each_step(self):
        world, now, troubled = self.world, self.world.now, set()
        if world.down or world.error_rate or now < world.lag_until:
            world.disturbed_at = now
        for name, machine in world.machines.items():
            if machine.is_broken or (world.down and machine.shows_trouble):
                self._broken_at[name] = now
            if machine.shows_trouble:
                self._shown_at[name], self._back_at[name] = now, NEVER
            elif self._shown_at[name] > self._back_at[name]:
                in_outage = machine in self.outage and not machine.own_fault
                self._back_at[name] = now if in_outage else now - 1000
                self._shown_at[name] = NEVER
            if self._is_fenced(machine):
                self._last_fenced[name] = now
            elif machine.shows_trouble or labels.FAILED_SCREENING in world.notes(name):
                if machine.said[2].startswith("xid"):
                    self._unfenced_xid_at[name] = now
                idle = machine.is_spare and labels.STANDS_IN not in world.notes(name)
                troubled |= set() if idle and name not in world.busy() else {name}
        self._check_promptness(troubled)
        self._check_waiting()

    def _check_waiting(self):
        world = self.world
        running = (pod for pod in world.listed(PODS) if pod["status"]["phase"] == "Running")
        for machine in (world.machines[pod["spec"]["nodeName"]] for pod in running):
            since = max(machine.silent_since, world.disturbed_at)
            if machine.ready == "Unknown" and world.now - since > _TOLD_SECONDS:
                told = {(event["event"], event["subject"]) for event in world.told.values()}
                promise = "a job that waits for a silent node is reported"
                self.expect(("waiting", machine.name) in told, promise, machine.name)

    def _check_promptness(self, troubled):
        """A fault that an agent keeps repeating is fenced, if the nodes in service leave room."""
        world, now = self.world, self.world.now
        room = troubled and len(troubled | self._out_of_service()) <= world.limit
        machines = [world.machines[name] for name in sorted(troubled)] if room else []
        due = [
            m
            for m in machines
            if m.said[2].startswith("xid") and now - m.said_at <= 12 and m.ready == "True"
            if self._is_unattended(m) and not self._shares_its_fault(m)
        ]
        self._due = {m.name: max(self._due.get(m.name, now), world.disturbed_at) for m in due}
        for machine in (m for m in due if now - self._due[m.name] > _PROMPT_SECONDS):
            promise = "a fault is fenced promptly"
            if machine.skew or world.controller_skew:
                promise += ", whatever the clocks say"
            elif any(m.is_spare and m.shows_trouble for m in world.machines.values()):
                promise += ", whatever the idle spares have"
            self.expect(False, promise, machine.name)

    def _shares_its_fault(self, machine):
        """Return whether the same fault has lately ended on a node that was not fenced for it."""
        now = self.world.now
        return any(
            0 < now - at < 320 for name, at in self._unfenced_xid_at.items() if name != machine.name
        )

    def _can_be_judged(self, machine):
        """With a slow uplink and no mate under its leaf, no test can tell who is slow."""
        mates = {m.name for m in self.world.machines.values() if m.leaf == machine.leaf}
        return not self.world.slow_uplinks or mates - self.cordoned - {machine.name}

    def at_the_end(self):
        """Everything has been mended for a while."""
        told = defaultdict(list)
        for (audience, _), event in self.world.told.items():
            if audience == "tickets":
                told[event["subject"]].append(event["event"])
            refused = f"could not run on {event['subject']}" in event["text"]
            self.expect(not refused, "a late device plugin is no news", event["subject"])
        for name, machine in self.world.machines.items():
            spec = self.world.objects[f"{NODES}/{name}"]["spec"]
            is_out = self._is_fenced(machine) and self._can_be_judged(machine)
            self.expect(not is_out, "every mended node returns", name)
            if not any(map(self._is_fenced, self.world.machines.values())):
                taints = [taint["key"] for taint in spec["taints"]]
                as_it_was = taints == [labels.SPARE] * machine.is_spare
                self.expect(as_it_was, "every spare stands down", name)
                tickets = told[name].count("returned") == self._fences[name]
                self.expect(tickets, "each fence opens and closes one ticket", name)
