"""A researcher's workloads in a live cluster."""
