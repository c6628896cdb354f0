"""Field types whose choices are looked up when a file is read, since other modules add to them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, PydanticKnownError, core_schema

from rackwright.core.errors import spelled


@dataclass(frozen=True)
class OneOf:
    """`Annotated[str, OneOf(names)]` reads like a `Literal` of what `names` returns."""

    names: Callable[[], Collection[str]]

    def respell(self, value: Any) -> Any:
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
