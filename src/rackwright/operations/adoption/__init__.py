"""Reads an adopted cluster, to find what its owner runs and what would clash with it."""
