"""Numbers as the API server stores them."""

from rackwright.render.workloads.quantities import canonical

__all__ = ["canonical"]
