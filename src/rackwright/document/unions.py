"""A union of sections that their `type` tells apart, whose members are looked up on reading.

pydantic's own discriminated union is fixed when its field is declared, puts the tag into each
error's location, and calls another member's key unknown.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Union

from pydantic import (
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from rackwright.core.errors import MultipleError, SpecError, raise_all, spelled
from rackwright.document.choices import LateType, OneOf
from rackwright.document.schema import Section, explain


@dataclass(frozen=True, eq=False)
class ByType(LateType):
    """`Annotated[Base, ByType(Base, members)]` reads as the subclass that `type` names."""

    base: type[Section]
    members: Mapping[str, type[Section]]

    def resolve(self) -> Any:
        return Union[tuple(self.members.values())]  # noqa: UP007

    def _read(self, data: Any, info: core_schema.ValidationInfo) -> Section:
        if isinstance(data, self.base):
            return data
        typed = data.get("type") if isinstance(data, dict) else None
        name = spelled(typed, self.members) if isinstance(typed, str) else ""
        model = self.members.get(name) or self._untyped()
        mistakes = []
        if isinstance(data, dict):
            known = {key for member in self.members.values() for key in member.model_fields}
            others = known - model.model_fields.keys()
            stated = [key for key in data if key in others and data[key] is not None]
            mistakes = [self._misplaced(key, name) for key in stated if name in self.members]
            data = {key: value for key, value in data.items() if key not in others}
        try:
            section = model.model_validate(data, context=info.context)
        except ValidationError as error:
            raise MultipleError([*mistakes, *explain(model, error)]) from None
        raise_all(mistakes)
        return section

    def _untyped(self) -> type[Section]:
        """Return a model that refuses a wrong or missing `type`, and checks the common keys."""
        choice = Annotated[str, OneOf(lambda: self.members)]
        return create_model("Untyped", __base__=self.base, type=(choice, ...))

    def _misplaced(self, key: str, name: str) -> SpecError:
        accepted = [
            key for key in self.members[name].model_fields if key not in self.base.model_fields
        ]
        fix = f"remove it; {name} takes: {', '.join(accepted)}" if accepted else "remove it"
        return SpecError(f"this does not apply to {name}", fix, (key,))

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(self._read)

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(TypeAdapter(self.resolve()).core_schema)
