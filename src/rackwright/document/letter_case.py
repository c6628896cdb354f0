"""Ids and enumerated values in any letter case: `InfiniBand` means `infiniband`."""

from collections.abc import Callable
from functools import partial
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BeforeValidator

from rackwright.core.errors import SpecError, spelled
from rackwright.document.choices import OneOf

Respell = Callable[[Any], Any]


def respelling(annotation: Any) -> Respell | None:
    """Return a function that respells the `Literal` values of this type, if it has any."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, OneOf):
        return annotation.respell
    if origin is Literal:
        return partial(_choice, choices=tuple(map(str, arguments)))
    if origin in (Annotated, Union, UnionType):
        return next(filter(None, map(respelling, arguments)), None)
    if origin is tuple and (item := respelling(arguments[0])):
        return lambda value: list(map(item, value)) if isinstance(value, list) else item(value)
    if origin is dict and any(parts := [respelling(argument) for argument in arguments]):
        return partial(with_keys, key=parts[0] or _same, item=parts[1] or _same)
    return None


def _same(value: Any) -> Any:
    return value


def _choice(value: Any, choices: tuple[str, ...]) -> Any:
    return spelled(value, choices) if isinstance(value, str) else value


def with_keys(value: Any, key: Respell, item: Respell = _same) -> Any:
    """Respell a mapping's keys and items, and refuse two keys that then are the same."""
    if not isinstance(value, dict):
        return value
    typed: dict[str, str] = {}
    for name in value:
        if (first := typed.setdefault(key(name), name)) != name:
            raise SpecError(f"duplicate key, first written as '{first}'", "keep one", (name,))
    return {name: item(value[as_typed]) for name, as_typed in typed.items()}


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


LowerCase = BeforeValidator(_lower)
LowerCaseKeys = BeforeValidator(partial(with_keys, key=_lower))
