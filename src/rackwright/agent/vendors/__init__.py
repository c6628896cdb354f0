"""The accelerator vendors' checks. Each module has a `VENDOR` that describes its devices."""

from rackwright.core.extensions import VENDORS, extension_folders

__path__ += extension_folders(VENDORS, "agent")
