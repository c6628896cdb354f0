"""Field types whose choices are looked up when a file is read, since other modules add to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, PydanticKnownError, core_schema

from rackwright.core.errors import spelled


class LateType(ABC):
    """Metadata of an `Annotated` type that stands for a type which is known only later."""

    @abstractmethod
    def resolve(self) -> Any:
        """Return the type as it is now."""


def resolved(annotation: Any) -> Any:
    """Return the type that an annotation stands for, for code that walks a model's fields."""
    metadata = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return next((late.resolve() for late in metadata if isinstance(late, LateType)), annotation)


@dataclass(frozen=True)
class OneOf(LateType):
    """`Annotated[str, OneOf(names)]` reads like a `Literal` of what `names` returns."""

    names: Callable[[], Collection[str]]

    def resolve(self) -> Any:
        return Literal[tuple(self.names())]

    def respell(self, value: Any) -> Any:
        """Return the choice that a value stands for in another letter case, or else the value."""
        return spelled(value, self.names()) if isinstance(value, str) else value

    def _read(self, value: Any) -> str:
        if isinstance(name := self.respell(value), str) and name in self.names():
            return name
        raise PydanticKnownError("literal_error", {"expected": ", ".join(map(repr, self.names()))})

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self._read, handler(source))

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(core_schema.literal_schema(list(self.names())))
