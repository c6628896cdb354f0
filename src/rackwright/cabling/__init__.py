"""Planned against discovered links: read a discovery, name its devices, compare."""
