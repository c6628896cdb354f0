"""The base of every typed section, and pydantic's errors put into an operator's words."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from rackwright.core.errors import (
    BadInputError,
    Key,
    MultipleError,
    Problem,
    SpecError,
    suggest,
)
from rackwright.document.choices import resolved
from rackwright.document.letter_case import Respell, respelling
from rackwright.document.tree import Document

TEXT_TYPES = ("string", "number", "boolean")
"""The JSON types of what we read as text. An editor takes `12.10` for a number, and we do not."""
_WRONG_KIND = {
    "int_parsing": "a whole number",
    "int_parsing_size": "a smaller number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "finite_number": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_type": "text",
    "tuple_type": "a list",
    "dict_type": "a mapping of 'key: value' lines",
    "model_type": "a mapping of 'key: value' lines",
}


class Section(BaseModel):
    # Schemas are built on first use, so that importing the command line stays quick.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )
    shorthand: ClassVar[str | None] = None
    """The key whose value may be written alone, in place of the whole section."""

    @model_validator(mode="before")
    @classmethod
    def _written_out(cls, data: Any) -> Any:
        """Expand the shorthand. `key:` with nothing after it means the default."""
        if data is None:
            return {}
        if isinstance(data, str) and cls.shorthand:
            return {cls.shorthand: data}
        if isinstance(data, dict) and None in data.values():
            return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        read = _readers(cls).get(info.field_name)
        return read(value) if read else value


@cache
def _readers(model: type[BaseModel]) -> dict[str | None, Respell]:
    """Map each field that people spell in several ways to what reads it before pydantic does."""
    readers: dict[str | None, Respell] = {}
    for name, field in model.model_fields.items():
        is_whole = field.annotation in (int, int | None)
        if read := _ungrouped if is_whole else respelling(field.annotation):
            readers[name] = read
    return readers


def _ungrouped(value: Any) -> Any:
    """Refuse `1.000`, which is a thousand in much of the world and which pydantic reads as one."""
    if isinstance(value, str) and re.fullmatch(r"\d+\.000", value):
        whole = value.removesuffix(".000")
        raise SpecError(f"{describe(value)} could be {whole} or {whole}000", "write one of them")
    return value


S = TypeVar("S", bound=Section)


def validate(model: type[S], document: Document, context: object = None) -> S:
    """Return the document as a `model`, or raise `BadInputError` with every problem in it."""
    problems = list(document.problems)
    try:
        value = model.model_validate(document.tree, context=context)
    except ValidationError as error:
        problems += locate(document, MultipleError(explain(model, error)))
    if problems:
        # A mistake under `defaults` or an anchor shows up once for each place that uses it.
        unique = {
            (p.file, p.line, p.key.rpartition(".")[2], p.message): p for p in reversed(problems)
        }
        raise BadInputError(unique.values())
    return value


def locate(document: Document, error: SpecError | MultipleError, at: Key = ()) -> list[Problem]:
    """Return the errors as problems that have a file and a line. Their keys are under `at`."""
    mistakes = error.mistakes if isinstance(error, MultipleError) else (error,)
    return [document.problem(at + m.key, m.message, m.fix) for m in mistakes]


def explain(model: type[Section], error: ValidationError) -> list[SpecError]:
    """Return pydantic's errors in an operator's words, with keys relative to the model."""
    return [one for detail in error.errors(include_url=False) for one in _explain(model, detail)]


def _explain(model: type[Section], detail: ErrorDetails) -> list[SpecError]:
    key = tuple(part for part in detail["loc"] if part != "[key]")
    kind, context = detail["type"], detail.get("ctx", {})
    if isinstance(error := context.get("error"), SpecError | MultipleError):
        mistakes = error.mistakes if isinstance(error, MultipleError) else (error,)
        return [SpecError(m.message, m.fix, key + m.key) for m in mistakes]
    actual = describe(detail["input"])
    if kind == "extra_forbidden":
        message, fix = "unknown key", suggest(key[-1], _keys_at(model, key[:-1]))
    elif kind == "missing":
        message, fix = "is missing", f"add '{key[-1]}:'"
    elif kind == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        message, fix = f"{actual} is not a choice here", suggest(detail["input"], choices)
    elif kind in _WRONG_KIND:
        message, fix = f"expected {_WRONG_KIND[kind]}, found {actual}", f"write {_WRONG_KIND[kind]}"
    elif kind == "too_short":
        if detail["input"]:  # its entries are wrong, and are reported themselves
            return []
        message, fix = "is empty", "add an entry"
    elif kind == "too_long":
        message, fix = "has too many entries", f"keep to {context['max_length']}"
    else:
        rule = detail["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
        message, fix = f"{actual} is out of range", f"make it {rule}"
    return [SpecError(message, fix, key)]


def describe(value: object) -> str:
    """Return a value as an error message quotes it, shortened if it is long."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list):
        return "a list"
    if value is None:
        return "nothing"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _keys_at(model: type[BaseModel], key: Key) -> list[str]:
    for part in key:
        # Any other part is a name that the user chose, or a list index.
        if part in model.model_fields:
            model = next(_sections(model.model_fields[str(part)].annotation), model)
    return list(model.model_fields)


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _sections(resolved(argument))
    if not get_args(annotation) and isinstance(annotation, type):
        yield from [annotation] if issubclass(annotation, BaseModel) else []
