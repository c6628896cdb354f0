"""The hardware-free lab: blank machines in namespaces, for the production code to bring up.

Nothing outside the `lab` command imports this package. What stands in for hardware is under
`simulated/`.
"""
