"""Everything that runs on a node or in a pod: the probe, the checks, the health agent, fencing.

It runs on the Python that is there, so this package and `core` use the standard library alone.
"""
