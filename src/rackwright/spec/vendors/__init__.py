"""The accelerator vendors, as far as reading a spec needs them.

`NAME.yaml` declares a vendor, and has its entries of the catalogue. If the vendor has keys under
`software`, `NAME.py` has a `SOFTWARE`: a subclass of `BaseSoftware` with those keys.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from rackwright.core.extensions import VENDORS, extension_folders, members
from rackwright.spec.software import BaseSoftware

__all__ = ["CATALOGS", "Software", "VendorName", "software_keys"]

__path__ += extension_folders(VENDORS, "spec")

CATALOGS = {file.stem: file for folder in __path__ for file in sorted(Path(folder).glob("*.yaml"))}
"""Each vendor's catalogue file, by the vendor's name."""
_SECTIONS: dict[str, type[BaseSoftware]] = {
    name: module.SOFTWARE for name, module in members(__name__, __path__).items()
}

if TYPE_CHECKING:  # a vendor's keys are read through its own module's `settings`
    VendorName = str
    Software = BaseSoftware
else:
    from typing import Literal

    VendorName = Literal[tuple(CATALOGS)]

    class Software(*_SECTIONS.values(), BaseSoftware):
        pass


def software_keys(vendor: str) -> list[str]:
    """Return the keys that a vendor adds to a spec's `software`."""
    section = _SECTIONS.get(vendor, BaseSoftware)
    return [key for key in section.model_fields if key not in BaseSoftware.model_fields]
