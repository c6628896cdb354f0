"""Writes the reference of the command line and of the Python API, for generate.py."""

import ast
import inspect
import re
import textwrap
from itertools import zip_longest
from typing import Literal, get_args, get_origin, get_type_hints

import typer

from rackwright import api, cli
from rackwright.core.errors import Problem
from rackwright.plan.network.model import Cable, End, Switch
from rackwright.plan.racks.model import Rack

COMMANDS_HEAD = """\
# Commands

Generated from the code by `make docs`. Each command's `--help` prints the same.

A command exits 0 if all is well, 1 for a finding, a difference or a failed step, and 2 for bad
input. Results go to standard output, and progress and errors to standard error. With `--json`,
standard output is one JSON document. `SPEC` is the path of a spec, or of the folder that holds
`fleet.yaml`.
"""
API_HEAD = """\
# Python API

Generated from the code by `make docs`. [Pulumi and Python](../pulumi.md#in-your-own-program) has an
example and the Pulumi components. [Write a design rule](../guides/write-a-design-rule.md) shows how
to read a plan.

```python
from rackwright import api
```

Besides the members below, a [`ClusterPlan`](#clusterplan) has its `name`, its
[section of the spec](spec.md#cluster) as `spec`, and [the whole spec](spec.md#fleet) as `fleet`.
"""
REACHED_THROUGH_OTHERS = (Switch, Cable, End, Rack, Problem)
SHOWN_MEMBERS = {
    "BadInputError": "",
    "Spec": "fleet",
    "Plan": "spec clusters is_locked moves",
    "ClusterPlan": "nodes control_nodes switches cables racks all_racks ranges sizes size gpus "
    "server accelerator sibling",
    "Node": "name cluster pool role state server rack unit address ip gateway bmc pods macs serial",
    "Switch": "name fabric tier plane model group rail loopback asn",
    "Rack": "name row spec load servers installed feed_needed cooling_needed",
}
"""The other members of these classes are the planner's own, and may change."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        f"| {' | '.join(str(cell).replace('|', '/') for cell in line)} |\n" for line in lines
    )


def _one_line(text):
    return " ".join((text or "").split())


def _leaves(command, name):
    """Yield each command that can be run, with its full name."""
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, subcommand in command.commands.items():
        yield from _leaves(subcommand, f"{name} {word}".strip())


def _choices(annotation):
    """Return the words that a parameter takes, if its type is a `Literal`."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(word for part in get_args(annotation) for word in _choices(part))


def _placeholder(parameter):
    if parameter.metavar:
        return parameter.metavar
    is_optional = parameter.param_type_name == "argument" and not parameter.required
    return f"[{parameter.name.upper()}]" if is_optional else parameter.name.upper()


def _parameter_row(parameter, annotation):
    is_flag = getattr(parameter, "is_flag", False)
    names = [", ".join(parameter.opts)] if parameter.param_type_name == "option" else []
    if not is_flag:
        names.append(_placeholder(parameter))
    notes = [_one_line(parameter.help)]
    if choices := _choices(annotation):
        notes.append(f"One of {', '.join(f'`{word}`' for word in choices)}.")
    if parameter.multiple:
        notes.append("May be repeated.")
    if not is_flag and parameter.default not in (None, (), []):
        notes.append(f"The default is `{parameter.default}`.")
    return f"`{' '.join(names)}`", " ".join(filter(None, notes))


def _command_section(name, command):
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    required = [p for p in command.params if p.required and p not in arguments]
    usage = ["rackwright", name, *map(_placeholder, arguments)]
    usage += [f"{option.opts[0]} {_placeholder(option)}" for option in required]
    annotations = get_type_hints(inspect.unwrap(command.callback))
    rows = [_parameter_row(parameter, annotations[parameter.name]) for parameter in command.params]
    parts = [f"## {name}\n", f"{command.help}\n", f"```text\n{' '.join(usage)}\n```\n"]
    return "\n".join([*parts, table(("Argument", "Meaning"), rows)] if rows else parts)


def commands():
    leaves = list(_leaves(typer.main.get_command(cli._application(None)), ""))
    index = [
        (f"[`{name}`](#{name.replace(' ', '-')})", _one_line(command.help.partition("\n\n")[0]))
        for name, command in leaves
    ]
    sections = [_command_section(name, command) for name, command in leaves]
    return "\n".join([COMMANDS_HEAD, table(("Command", "Purpose"), index), *sections])


def _definition(item):
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(item))).body
    return definition


def _signature(function):
    """Return the signature as the source has it, without `self`."""
    arguments = ast.unparse(function.args).removeprefix("self").removeprefix(", ")
    if len(arguments) > 70:
        one_a_line = re.sub(r", (?=\*|\w+:)", ",\n    ", arguments)
        arguments = f"\n    {one_a_line},\n"
    return f"{function.name}({arguments.replace('=', ' = ')}) -> {ast.unparse(function.returns)}"


def _members(definition):
    """Yield the name, declaration and docstring of each field, property and method of a class."""
    for member, following in zip_longest(definition.body, definition.body[1:]):
        if isinstance(member, ast.AnnAssign):
            name = ast.unparse(member.target)
            text = following.value.value if isinstance(following, ast.Expr) else ""
            yield name, f"{name}: {ast.unparse(member.annotation)}", text
        elif isinstance(member, ast.FunctionDef):
            is_property = any("property" in ast.unparse(d) for d in member.decorator_list)
            as_field = f"{member.name}: {ast.unparse(member.returns)}"
            declaration = as_field if is_property else _signature(member)
            yield member.name, declaration, ast.get_docstring(member)


def _class_body(definition):
    members = {name: rest for name, *rest in _members(definition) if not name.startswith("_")}
    lines = []
    for name in SHOWN_MEMBERS.get(definition.name, " ".join(members)).split():
        declaration, text = members[name]
        lines += [f"    # {line}" for line in textwrap.wrap(_one_line(text), 90)]
        lines.append(textwrap.indent(declaration, "    "))
    bases = ", ".join(map(ast.unparse, definition.bases))
    heading = f"class {definition.name}({bases}):" if bases else f"class {definition.name}:"
    return "\n".join([heading, *lines]) if lines else f"{heading} ..."


def _api_section(item):
    definition = _definition(item)
    is_class = isinstance(definition, ast.ClassDef)
    code = _class_body(definition) if is_class else f"api.{_signature(definition)}"
    title = definition.name if is_class else f"The function {definition.name}"
    parts = [f"### {title}", f"```python\n{code}\n```", ast.get_docstring(definition)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _module_section(module):
    own = [
        item
        for name, item in vars(module).items()
        if inspect.isclass(item) and item.__module__ == module.__name__ and name[0] != "_"
    ]
    heading = f"## api.{module.__name__.rpartition('.')[2]}\n\n{inspect.getdoc(module)}\n"
    return "\n".join([heading, *map(_api_section, own)])


def python_api():
    exported = [getattr(api, name) for name in api.__all__]
    classes = {*filter(inspect.isclass, exported), *REACHED_THROUGH_OTHERS}
    return "\n".join(
        [
            API_HEAD,
            f"{inspect.getdoc(api)}\n",
            "## Functions\n",
            *map(_api_section, filter(inspect.isfunction, exported)),
            "## Classes\n",
            *map(_api_section, sorted(classes, key=lambda item: (item.__name__, item.__module__))),
            *map(_module_section, filter(inspect.ismodule, exported)),
        ]
    )
