"""A JSON Schema of a typed file, for editors. It takes every spelling that the reader takes."""

import ast
import inspect
import textwrap
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from rackwright.document import units
from rackwright.document.choices import resolved
from rackwright.document.types import OneOrMore

Schema = dict[str, Any]
_TEXT = ["string", "number", "boolean"]
"""An editor takes `12.10` for a number, which we do not."""
_SCALARS = {int: "integer", float: "number", bool: "boolean"}


@cache
def meanings(model: type[BaseModel]) -> dict[str, str]:
    """The text under each field, in the class and its bases."""
    found = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        if issubclass(base, BaseModel):
            (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
            for field, text in pairwise(getattr(definition, "body", [])):
                match field, text:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(
                        value=ast.Constant(value=said)
                    ):
                        found[name] = " ".join(str(said).split())
    return found


def choice(words: Sequence[str]) -> Schema:
    """The `enum` is what an editor offers, and the pattern takes it in any letter case."""
    retyped = [{"on": True, "off": False}.get(w, int(w) if w.isdigit() else w) for w in words]
    either_case = (
        "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else "[.]" if c == "." else c for c in w)
        for w in words
    )
    return {
        "anyOf": [
            {"enum": [*words, *(value for value in retyped if not isinstance(value, str))]},
            {"type": "string", "pattern": f"^({'|'.join(either_case)})$"},
        ]
    }


class Writer:
    def __init__(self, known: dict[Any, Sequence[str]]) -> None:
        """`known` has values to offer, by the validator of a type that takes others too."""
        self._known = known
        self.sections: dict[str, Schema] = {}
        self.models: dict[str, type[BaseModel]] = {}

    def document(self, model: type[BaseModel]) -> Schema:
        top = self.sections[self._section(model)["$ref"].rpartition("/")[2]]
        return {
            "$schema": "http://json-schema.org/draft-07/schema#",
            **top,
            "definitions": self.sections,
        }

    def _section(self, model: type[BaseModel]) -> Schema:
        name = model.__name__
        if self.models.setdefault(name, model) is not model:
            name = f"{model.__module__.rpartition('.')[2].title().replace('_', '')}{name}"
            self.models[name] = model
        if name not in self.sections:
            # Nothing is required, since `defaults`, `like` or a merge key may supply it.
            schema = self.sections[name] = {
                "type": ["object", "null"],
                "additionalProperties": False,
            }
            schema["properties"] = {
                key: self._field(field.annotation, field.metadata, meanings(model).get(key))
                for key, field in model.model_fields.items()
            }
            schema["patternProperties"] = {"^<<$": {}}
            if model.__pydantic_decorators__.model_validators.keys() & {
                "_name_alone",
                "_state_alone",
                "_one_ratio",
                "_file_alone",
                "_host_alone",
            }:
                schema["type"] = ["object", "null", *_TEXT]
        return {"$ref": f"#/definitions/{name}"}

    def _field(self, annotation: Any, metadata: Sequence[Any], meaning: str | None) -> Schema:
        options = [self._of(annotation, metadata), {"type": "null"}]
        return {"anyOf": options} | ({"description": meaning} if meaning else {})

    def _of(self, annotation: Any, metadata: Sequence[Any] = ()) -> Schema:
        annotation = resolved(annotation)
        origin, arguments = get_origin(annotation), get_args(annotation)
        readers = [getattr(item, "func", None) for item in metadata]
        if origin is Annotated:
            return self._of(arguments[0], [*arguments[1:], *metadata])
        if origin in (Union, UnionType):
            options = [self._of(part, metadata) for part in arguments if part is not NoneType]
            return options[0] if len(options) == 1 else {"anyOf": options}
        if quantity := next((r for r in readers if isinstance(r, units.Quantity)), None):
            return {"type": _TEXT if "" in quantity.units else "string", "title": quantity.noun}
        if origin is Literal:
            return choice(arguments)
        if origin is tuple:
            listed = {"type": "array", "items": self._of(arguments[0])}
            return {"anyOf": [listed, listed["items"]]} if OneOrMore in metadata else listed
        if origin is dict:
            keys = (
                {"propertyNames": self._of(arguments[0])}
                if get_origin(resolved(arguments[0])) is Literal
                else {}
            )
            return {"type": "object", "additionalProperties": self._of(arguments[1]), **keys}
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return self._section(annotation)
        if annotation in _SCALARS and not any(readers):
            return {"type": _SCALARS[annotation]}
        offered = next((self._known[r] for r in readers if r in self._known), None)
        return (
            {}
            if annotation is Any
            else {"type": _TEXT} | ({"examples": list(offered)} if offered else {})
        )
