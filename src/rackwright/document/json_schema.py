"""A JSON Schema of a typed file, for editors. It takes every spelling that the reader takes.

pydantic writes the schema. This module adjusts it where the reader is more lenient than the types.
A type with a spelling of its own, such as a quantity, says so with `WithJsonSchema`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from rackwright.document.schema import TEXT_TYPES, Section

Schema = dict[str, Any]
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def json_schema(model: type[Section], offered: Mapping[Any, Sequence[str]] | None = None) -> Schema:
    """Return the schema in draft 7, which is what editors read.

    `offered` has values for an editor to suggest, by the validator of a type that takes others too.
    """
    return _Generator(offered or {}).document(model)


def sections(top: type[Section]) -> dict[str, type[BaseModel]]:
    """Return `top` and every section under it, in the order of their keys, by title.

    The title is the name of the class, after that of its module if another class has that name.
    """
    generator = _Generator({})
    generator.document(top)
    return generator.by_title


def choice(words: Sequence[str]) -> Schema:
    """Return a schema whose `enum` an editor offers, and whose pattern takes any letter case."""
    retyped = [{"on": True, "off": False}.get(w, int(w) if w.isdigit() else w) for w in words]
    either_case = (
        "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else _literal(c) for c in word)
        for word in words
    )
    return {
        "anyOf": [
            {"enum": [*words, *(value for value in retyped if not isinstance(value, str))]},
            {"type": "string", "pattern": f"^({'|'.join(either_case)})$"},
        ]
    }


def _literal(character: str) -> str:
    return f"[{character}]" if character in ".+" else character


def _references(schema: Any) -> Iterator[str]:
    """Yield the name of each definition that a schema refers to."""
    if isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].rpartition("/")[2]
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from _references(part)


class _Generator(GenerateJsonSchema):
    def __init__(self, offered: Mapping[Any, Sequence[str]]) -> None:
        super().__init__(ref_template="#/definitions/{model}")
        self._offered = offered
        self._by_path: dict[str, type[BaseModel]] = {}
        self.by_title: dict[str, type[BaseModel]] = {}

    def document(self, model: type[Section]) -> Schema:
        model.model_rebuild()
        schema = self.generate(model.__pydantic_core_schema__)
        definitions = schema.pop("$defs", {})
        self._give_titles(schema, definitions)
        return {"$schema": DRAFT_7, **schema, "definitions": definitions}

    def _give_titles(self, section: Schema, definitions: Mapping[str, Schema]) -> None:
        """Replace each class's dotted path with a short title. Of two alike, the first keeps it."""
        model = self._by_path.get(section.get("title", ""))
        if model is None:  # it has been visited
            return
        title = model.__name__
        if title in self.by_title:
            title = model.__module__.rpartition(".")[2].title().replace("_", "") + title
        section["title"], self.by_title[title] = title, model
        for name in _references(section):
            self._give_titles(definitions[name], definitions)

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        """Let a section be empty, have a merge key, or be written as its shorthand."""
        model: type[BaseModel] = schema["cls"]
        types = ["object", "null"]
        if issubclass(model, Section) and model.shorthand:
            types += TEXT_TYPES
        written = super().model_schema(schema) | {"type": types, "patternProperties": {"^<<$": {}}}
        # Nothing is required, since `defaults`, `like` or a merge key may supply it.
        written.pop("required", None)
        path = f"{model.__module__}.{model.__qualname__}"
        self._by_path[path] = model
        return written | {"title": path}

    def model_field_schema(self, schema: core_schema.ModelField) -> Schema:
        """Allow a key with nothing after it, which means the default."""
        return self.get_union_of_schemas([super().model_field_schema(schema), {"type": "null"}])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        """Leave the default out, because it is in base units, which nobody may write."""
        return self.generate_inner(schema["schema"])

    def str_schema(self, schema: core_schema.StringSchema) -> Schema:
        return {"type": list(TEXT_TYPES)}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> Schema:
        return choice([str(word) for word in schema["expected"]])

    def tuple_schema(self, schema: core_schema.TupleSchema) -> Schema:
        """Write a tuple's entries as `items`, because draft 7 has no `prefixItems`."""
        written = super().tuple_schema(schema)
        if items := written.pop("prefixItems", None):
            written["items"] = self.get_union_of_schemas(items)
        return written

    def dict_schema(self, schema: core_schema.DictSchema) -> Schema:
        """List the keys that are a choice, for an editor to offer."""
        keys = self.generate_inner(schema.get("keys_schema", core_schema.any_schema()))
        values = self.generate_inner(schema.get("values_schema", core_schema.any_schema()))
        written: Schema = {"type": "object", "additionalProperties": values}
        return written | {"propertyNames": keys} if "anyOf" in keys else written

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> Schema:
        """Write `anyOf` in place of `oneOf`: no key is required, so several kinds can match."""
        return self.get_union_of_schemas(super().tagged_union_schema(schema)["oneOf"])

    def function_after_schema(self, schema: core_schema.AfterValidatorFunctionSchema) -> Schema:
        written = super().function_after_schema(schema)
        examples = self._offered.get(schema["function"]["function"])
        return written | {"examples": list(examples)} if examples else written
