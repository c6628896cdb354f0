"""Seeded Ansible inventories in every static form, and what `ansible-inventory` says of them."""

import json
import os
import random
import subprocess
import sys
from itertools import count

import yaml

from rackwright.spec.hosts import read_hosts

FIELDS = {"ansible_host": "address", "bmc_ip": "bmc", "rack": "rack", "serial": "serial"}
GROUPS = ["a", "b", "gpu", "GPU", "gpu_a", "gpu-a", "r1", "r10", "r2", "z"]
PATTERNS = [
    *("n1", "n2", "n3", "n[1:3]", "n[:2]", "n[1:9:4]", "n2:2222", "g[08:11]", "g09", "g[09:10]:22"),
    *(
        "d[a:c]",
        "db",
        "d[a:e:2]",
        "r[1:2]n[01:02]",
        "[a:b]x",
        "f1.example.com",
        "f[2:3].example.com",
    ),
    "gpu",  # also a group
]
HOSTS = ["n1", "n2", "n5", "g09", "db", "r1n02", "f1.example.com"]

# One interpreter imports Ansible, and a fork of it runs the command for each inventory.
ANSIBLE = """
import os, sys
from ansible.cli.inventory import InventoryCLI
for source in sys.argv[2:]:
    if not os.fork():
        out = os.path.join(sys.argv[1], str(sys.argv.index(source) - 2))
        InventoryCLI.cli_executor(["ansible-inventory", "-i", source, "--list", "--output", out])
    assert os.wait()[1] == 0, source
"""


class Generator:
    def __init__(self, seed):
        self.random, self.serials = random.Random(seed), count(1)
        self.order = self.random.sample(GROUPS, self.random.randint(2, len(GROUPS)))

    def some(self, choices, most):
        return self.random.sample(choices, self.random.randint(0, min(most, len(choices))))

    def variables(self, *, priority=False):
        """No value occurs twice, so each one shows which place has won."""
        n = next(self.serials)
        values = {
            "ansible_host": f"10.0.{n // 200}.{n % 200 + 1}",
            "bmc_ip": f"10.1.{n // 200}.{n % 200 + 1}",
            "rack": f"R{n}",
            "serial": self.random.choice([f"S{n}", f"S {n}", f"S#{n}", f"S={n}", f"{n}"]),
            "ansible_user": "ops",
        }
        chosen = {key: values[key] for key in self.some(list(values), 4)}
        if priority and self.random.random() < 0.3:
            chosen["ansible_group_priority"] = self.random.randint(-1, 3)
        return chosen

    def groups(self):
        """A group's children come later in `order`, so no file closes a loop."""
        groups = {}
        for name in [*self.some(["all", "ungrouped", *self.order], 8), self.order[0]]:
            later = self.order[self.order.index(name) + 1 :] if name in self.order else self.order
            groups[name] = {
                "hosts": {pattern: self.variables() for pattern in self.some(PATTERNS, 3)},
                "children": self.some(later, 2) if name != "ungrouped" else [],
                "vars": self.variables(priority=True),
            }
        if "all" in groups:  # Ansible would take this host for the group, and not list it
            groups["all"]["hosts"].pop("gpu", None)
        groups[self.order[0]]["hosts"].setdefault("n1", {})
        return groups

    def shuffled(self, items):
        return self.random.sample(items := list(items), len(items))

    def ini(self, groups):
        def quoted(value):
            is_bare = str(value).replace(".", "").isalnum() and self.random.random() < 0.6
            return value if is_bare else self.random.choice(['"{}"', "'{}'"]).format(value)

        def hosts(group):
            return [
                " ".join([pattern, *(f"{k}={quoted(v)}" for k, v in own.items())])
                + self.random.choice(["", "", "  # a note", " "])
                for pattern, own in group["hosts"].items()
            ]

        sections = []
        for name, group in groups.items():
            equals = self.random.choice(["=", " = "])
            shared = [f"{key}{equals}{quoted(value)}" for key, value in group["vars"].items()]
            sections += [
                [f"[{name}]", *hosts(group)],
                [f"[{name}:vars]  # shared", "; a note", *shared],
                [f"[{name}:children]", *group["children"], ""],
                *([f"[{child}]"] for child in group["children"]),
            ]
        first = hosts({"hosts": {pattern: self.variables() for pattern in self.some(PATTERNS, 2)}})
        return "\n".join([*first, *(line for part in self.shuffled(sections) for line in part)])

    def nested(self, groups):
        """Some children are written out inside their parent, and the others at the top."""
        rest = dict(groups)

        def written(name):
            if not (group := rest.pop(name, None)):
                return None
            inside = self.some(group["children"], 2)
            parts = {
                "hosts": {pattern: own or None for pattern, own in group["hosts"].items()},
                "children": {c: written(c) if c in inside else None for c in group["children"]},
                "vars": group["vars"],
            }
            if list(parts["hosts"].values()) == [None]:
                parts["hosts"] = next(iter(parts["hosts"]))
            return {key: value or None for key, value in self.shuffled(parts.items())}

        return {name: written(name) for name in groups if name in rest}

    def yaml(self, groups):
        flow = self.random.choice([False, None, True])
        start = self.random.random() < 0.3
        top = self.nested(groups)
        return yaml.safe_dump(top, sort_keys=False, default_flow_style=flow, explicit_start=start)

    def json(self, groups):
        return json.dumps(self.nested(groups), indent=self.random.choice([None, 2, "\t"]))

    def toml(self, groups):
        def pairs(variables):
            return [f"{key} = {json.dumps(value)}" for key, value in variables.items()]

        lines = []
        for name, group in groups.items():
            lines += [f"[{name}]", f"children = {json.dumps(group['children'])}"]
            lines += [f"[{name}.vars]", *pairs(group["vars"])]
            if self.random.random() < 0.5:
                lines.append(f"[{name}.hosts]")
                lines += [f'"{p}" = {{ {", ".join(pairs(v))} }}' for p, v in group["hosts"].items()]
            else:
                for pattern, own in group["hosts"].items():
                    lines += [f'[{name}.hosts."{pattern}"]', *pairs(own)]
        return "\n".join(lines)

    def write(self, folder):
        """Return what to give `-i`: one file, or the folder."""
        suffixes = {"ini": ["", ".ini"], "yaml": ["", ".yml", ".yaml"], "json": [".json", ""]}
        files, is_folder = {}, self.random.random() < 0.5
        stems = ["01-a", "10-b", "2-c", "Z", "more/d", "more-e"]
        for stem in self.random.sample(stems, self.random.randint(1, 4) if is_folder else 1):
            form = self.random.choice(["ini", "yaml", "json", "toml"])
            source = stem + self.random.choice(suffixes.get(form, [".toml"]))
            files[source] = getattr(self, form)(self.groups())
        for name in self.some([".hidden", "old~", "a.bak", "notes.txt", "a.cfg", "README.md"], 2):
            files[name] = "[a]\nunseen\n"
        beside = "more/" if not is_folder and source.startswith("more/") else ""
        for kind, names in (("group_vars", ["all", "ungrouped", *GROUPS]), ("host_vars", HOSTS)):
            for name in self.some(names, 5):
                ends = [".yml", ".yaml", ".json", ".yml~", ".txt"]
                inside = ["/a.yml", "/b", "/c.json", "/sub/d.yaml", "/.e.yml", "/f.md", "/g.d/h"]
                for end in self.some(ends + self.random.choice([inside, [""], []]), 4):
                    files[f"{beside}{kind}/{name}{end}"] = json.dumps(self.variables(priority=True))
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder if is_folder else folder / source


def ansibles_answers(sources, folder):
    """Return, for each source, each host's groups and fields as `ansible-inventory` lists them."""
    (out := folder / "answers").mkdir()
    env = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    env |= {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1", "ANSIBLE_HOME": str(folder / "home")}
    done = subprocess.run(
        [sys.executable, "-c", ANSIBLE, out, *sources],
        cwd=out,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    texts = ((out / str(n)).read_text() for n in range(len(sources)))
    return [
        _hosts_of(json.loads(text, object_hook=lambda one: one.get("__ansible_unsafe", one)))
        for text in texts
    ]


def _hosts_of(listed):
    variables = listed.pop("_meta")["hostvars"]

    def members(name):
        group = listed.get(name, {})
        return set(group.get("hosts", ())).union(*map(members, group.get("children", ())))

    groups = {name: members(name) for name in listed}
    return {
        host.partition(".")[0]: (
            {name for name, hosts in groups.items() if host in hosts},
            {FIELDS[k]: str(v) for k, v in variables.get(host, {}).items() if k in FIELDS},
        )
        for host in groups["all"]
    }


def our_answer(source):
    return {
        host.name: (host.ansible_groups, {k: v for k, v in host.values.items() if k != "name"})
        for host in read_hosts(source).hosts
    }


def answers(seeds, folder):
    """Yield each seed's source with our answer and Ansible's."""
    sources = [Generator(seed).write(folder / f"seed-{seed}") for seed in seeds]
    for source, theirs in zip(sources, ansibles_answers(sources, folder), strict=True):
        yield source, our_answer(source), theirs
