"""Builds dataclasses from parsed JSON, for the programs that run without pydantic."""

from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
_field_types = cache(get_type_hints)


def decode(kind: type[T], data: object) -> T:
    """Return `data` as a `kind`: a dataclass, or a tuple, list or dictionary of dataclasses.

    Lists become tuples and objects become dataclasses where the annotations say so. A key that is
    no field is ignored. Scalars are not checked, since Rackwright itself has written them.
    """
    return cast(T, _decode(kind, data))


def _decode(kind: Any, data: Any) -> Any:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if data is None:
        return None
    if origin in (Union, UnionType):
        choices = [choice for choice in arguments if choice is not NoneType]
        if len(choices) == 1:
            return _decode(choices[0], data)
        if isinstance(data, dict | list):
            raise TypeError(f"JSON does not say which of {kind} a value is")
        return data
    if isinstance(origin, type) and is_dataclass(origin):
        types = _field_types(origin)
        return origin(**{name: _decode(types[name], data[name]) for name in types if name in data})
    if origin is tuple and arguments[-1] is not ...:
        return tuple(_decode(*pair) for pair in zip(arguments, data, strict=True))
    if origin in (tuple, list):
        return origin(_decode(arguments[0], item) for item in data)
    if origin is dict:
        return {key: _decode(arguments[1], value) for key, value in data.items()}
    return data
