"""Cables and transceivers as planned, and their comparison with discovered links."""
