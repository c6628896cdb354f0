"""Numbers as the API server stores them."""

from rackwright.workloads.quantities import canonical

__all__ = ["canonical"]
