"""Infrastructure as code for GPU training clusters."""

from rackwright.core import assets

__version__ = "0.1.0"

# The wheel holds `stacks` and `policies` inside this package. A checkout keeps them at its top.
if str(assets.root()) not in __path__:
    __path__.append(str(assets.root()))
