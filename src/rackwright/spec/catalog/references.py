"""Field types that name a catalogue entry."""

from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from rackwright.core.errors import SpecError, spelled, suggest
from rackwright.document.schema import describe


def _entry_of(kind: str) -> AfterValidator:
    def check(value: str, info: ValidationInfo) -> str:
        known = (info.context or {}).get(kind)
        if isinstance(known, dict) and (value := spelled(value, known)) not in known:
            message = f"{describe(value)} is not among the catalogue's {kind.replace('_', ' ')}"
            raise SpecError(message, suggest(value, known))
        return str(value)

    return AfterValidator(check)


AcceleratorId = Annotated[str, _entry_of("accelerators")]
ServerId = Annotated[str, _entry_of("servers")]
SwitchId = Annotated[str, _entry_of("switches")]
NosId = Annotated[str, _entry_of("switch_systems")]
